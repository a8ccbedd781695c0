"""Model bundles, and turning utterances into verdicts with them."""
