"""The networks: checkpoints, torch modules, and the evaluators that search with them."""
