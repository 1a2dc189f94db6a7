"""Gaussian processes on tables: what drives a column, and which hidden factors lie behind several."""
