"""A document as PDF, HTML or LaTeX, and a table as CSV."""
