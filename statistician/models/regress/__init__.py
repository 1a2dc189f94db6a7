"""What drives one column: the kernel grammar against deep Gaussian processes."""
