"""Tables of any size, read a part at a time."""
