"""Where a line gives personal data away. No model takes part, so context can be kept without it."""
