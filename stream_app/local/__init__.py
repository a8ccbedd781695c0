"""The single-node broker and the demo."""
