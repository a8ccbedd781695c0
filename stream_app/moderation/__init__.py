"""From events to verdicts: the context rules, and a model with its policy."""
