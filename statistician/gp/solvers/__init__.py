"""Ways to work out one likelihood. `gp.likelihood` chooses among them."""
