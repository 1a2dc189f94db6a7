"""Gaussian processes over a table's columns, which regress and embed share."""
