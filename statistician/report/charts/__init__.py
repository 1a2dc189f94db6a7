"""Laying out and drawing charts."""
