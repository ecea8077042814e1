"""Positions with their targets, as one file that NumPy opens."""
