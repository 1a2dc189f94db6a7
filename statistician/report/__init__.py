"""A document of headings, paragraphs, tables and charts, and its renderers."""
