def make():
    return lambda observation: observation["action_mask"].argmax()
