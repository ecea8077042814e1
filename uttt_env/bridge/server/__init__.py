"""The built-in server, and its viewer."""
