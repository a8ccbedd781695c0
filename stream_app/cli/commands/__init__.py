"""One module for each command, imported lazily."""
