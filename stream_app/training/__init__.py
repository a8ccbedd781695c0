"""Recipes, corpora, training and export. Needs the `train` extra."""
