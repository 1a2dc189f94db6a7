"""The Gaussian-process engine: solvers, optimiser, posterior and the GPy bridge."""
