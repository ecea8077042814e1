"""Many games at once: self-play, learning, matches, and the run folders that hold them."""
