# Connect Four in ten minutes on two cores. Give the game as --game connect_four.ConnectFour.
version: 1
iterations: 200
time_limit: 10m
network:
  hidden: 256
selfplay:
  games: 1280
  parallel_games: 64
  simulations: 96
  exploration: 1.5
  random_plies: 20
learner:
  batch_size: 2048
  samples_per_position: 8
  window: 20
  decay_from: 80
  decay_until: 190
arena:
  every: 100
eval:
  every: 100
