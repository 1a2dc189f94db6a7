"""From bytes or Python objects to a body of named columns."""
