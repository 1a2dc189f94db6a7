"""One beam search, for any grammar."""
