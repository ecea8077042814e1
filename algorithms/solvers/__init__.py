"""Exact solvers for Ultimate Tic-Tac-Toe, by proof-number search."""
