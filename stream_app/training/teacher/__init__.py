"""Training the multilingual encoder, which teaches the fast model."""
