"""Matches between policies: who plays what, the games themselves, and their statistics."""
