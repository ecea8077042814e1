"""The page for playing and analysing: its files in `static/`, and the code that answers it."""
