"""Kernel search for one time series."""
