"""Each module but `harness` measures one subject in its `run()`, and yields its figures."""
