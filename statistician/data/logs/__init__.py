"""Rows that share a time: logs of events, and overlapping downloads."""
