"""The ensemble, its forecasts, and tests of them."""
