"""Hidden factors: the Bayesian GP-LVM and its deep, dynamical, multi-view and autoencoder forms."""
