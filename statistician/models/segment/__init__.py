"""Groups and regimes, by structured variational autoencoders and their linear cases."""
