# AlphaZero on tic-tac-toe: after a short run, the network alone loses to no line of play.
# configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
game: tictactoe
iterations: 100

network:
  hidden: 256

selfplay:
  simulations: 96
  search: gumbel
  exploration: 1.0
  sampled_plies: 14
  random_plies: 8
  td_lambda: 0.8

learner: # made to remember: with less, some seeds forget a rare position
  optimizer: adamw
  averaging: false
  window: 20
  samples_per_position: 12
  batch_size: 256
  learning_rate: 2e-3
  decay_from: 50
  decay_until: 100
  weight_decay: 0.01
  value_weight: 2

arena:
  every: 20
