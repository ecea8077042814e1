"""What the manual makes from the code and from its own pages, so that it cannot drift."""
