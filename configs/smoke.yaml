# Every step of training at a tiny size, in seconds: a check that all is installed.
version: 1
iterations: 3

selfplay:
  games: 32
  parallel_games: 8
  simulations: 16

learner:
  batch_size: 128
  threads: 1

arena:
  every: 1
  games: 16
  simulations: 8

eval:
  games: 4
  simulations: 8
  opponent_simulations: 50
