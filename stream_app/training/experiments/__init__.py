"""Recipes that make tables rather than bundles."""
