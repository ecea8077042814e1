def policy(obs):
    return obs["action_mask"].argmax()
