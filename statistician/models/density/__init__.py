"""One-pass density models: mixtures and sum-product networks, learnt by Bayesian moment matching."""
