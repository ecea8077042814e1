"""A user's own game: from a class of plain Python to a state class that every kernel can play."""
