"""Fonts, and fitting text to its room."""
