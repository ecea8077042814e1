"""What the trainers share: settings, run folders, TensorBoard, and the torch learner."""
