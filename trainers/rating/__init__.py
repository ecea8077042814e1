"""One comparable number for any policy: Elo on a fixed ladder, and accuracy on solved positions."""
