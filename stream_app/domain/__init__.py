"""The rules of the product. Pure: no clock and no I/O."""
