"""The policy objects: a search or a network, a budget, and a seed."""
