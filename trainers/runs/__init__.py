"""What every trainer shares: configs, run folders and the TensorBoard writer."""
