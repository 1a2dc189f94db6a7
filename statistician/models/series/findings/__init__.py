"""What the leading models say, in the units of the data."""
