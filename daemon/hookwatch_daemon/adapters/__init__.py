"""A package for each client, which turns its formats into signals."""
