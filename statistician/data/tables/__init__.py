"""A table as each command takes it."""
