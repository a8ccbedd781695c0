"""Reading chat logs and verdict files, and judging a log without a broker."""
