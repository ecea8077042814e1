# Connect Four in ten minutes on two cores. Give the game as --game connect_four.ConnectFour.
version: 1
iterations: 150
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
  samples_per_position: 5
  window: 20
  decay_from: 60
  decay_until: 148
arena:
  every: 150
eval:
  every: 150
