"""Threads, processes, Dask and JAX, and stopping them."""
