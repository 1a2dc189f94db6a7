"""The grammar, its moves and scans, and fitting."""
