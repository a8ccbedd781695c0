"""From scores to decisions, by a studio's rules. Pure: no clock and no I/O."""
