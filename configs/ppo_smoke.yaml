# Every step of PPO, in seconds. It learns next to nothing.
version: 1
iterations: 3
checkpoint_every: 1

selfplay:
  parallel_games: 32
  moves: 16
  rollouts: 2

pool:
  share: 0.25
  size: 2
  every: 1

learner:
  batch_size: 256
  threads: 1

eval:
  every: 3
  games: 4
  opponent_simulations: 20
