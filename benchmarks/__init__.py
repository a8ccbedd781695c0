"""Speed and memory, measured beside the peers. See docs/internals/performance.md."""
