"""Each analysis's pages and charts."""
