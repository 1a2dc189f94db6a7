"""The search on a long series, where only a few dozen models can be fitted."""
