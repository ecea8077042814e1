"""The Gymnasium environments: a single one, and a vector of many."""
