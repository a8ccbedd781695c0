"""The BRAR word tagger."""
