"""The searchers. None imports another."""
