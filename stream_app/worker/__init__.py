"""Starting, wiring and stopping a worker."""
