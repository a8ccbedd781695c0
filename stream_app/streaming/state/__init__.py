"""What the tables store, and the local indexes derived from it."""
