"""An automatic statistician: from a data file to a plain-English report."""
