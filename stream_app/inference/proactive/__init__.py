"""The model family of the proactive, context-aware method."""
