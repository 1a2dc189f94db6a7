"""Ways to work out one likelihood. `gp.marginal` chooses among them."""
