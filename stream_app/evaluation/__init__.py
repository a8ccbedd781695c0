"""Measuring a model and a policy on a labelled log."""
