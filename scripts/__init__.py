"""Entry points and benchmarks that run from a checkout."""
