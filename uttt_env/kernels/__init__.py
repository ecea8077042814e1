"""What every compiled kernel is built from: decorators, bit tricks and random numbers."""
