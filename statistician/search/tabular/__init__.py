"""The kernel search over a table's columns."""
