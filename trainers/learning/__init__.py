"""What the trainers of torch networks share: their settings, the learner, and the user's code."""
