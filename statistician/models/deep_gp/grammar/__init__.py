"""The kernel grammar over several columns."""
