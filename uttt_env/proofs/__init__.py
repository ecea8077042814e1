"""Strategies that prove a position's value, kept apart from the solvers that find them."""
