"""The search over matrix decompositions."""
