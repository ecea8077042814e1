"""The searches, each written once over the game operations."""
