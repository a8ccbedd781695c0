"""The records that users and packages exchange. Pure: no clock and no I/O."""
