"""What the page for playing and analysing asks of the server."""
