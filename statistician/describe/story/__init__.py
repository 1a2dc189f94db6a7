"""Page one of a series: what happened, and what is systematic."""
