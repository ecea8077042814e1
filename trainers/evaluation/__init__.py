"""How good a policy is: matches, their statistics, the ladder, and reviews of its games."""
