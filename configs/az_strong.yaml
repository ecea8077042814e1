# The recipe of the packaged network. Self-play runs on all cores, and learning on a GPU if there
# is one. configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
rules: [standard, backend, most_boards]
iterations: 10000
checkpoint_every: 25

network:
  hidden: 768

selfplay:
  games: 3072
  parallel_games: 48
  simulations: 160
  gumbel_moves: 12
  gumbel_scale: 0.7

learner:
  window: 40
  samples_per_position: 6
  batch_size: 4096
  learning_rate: 2e-3
  final_learning_rate: 3e-5
  decay_from: 10000
  decay_until: 10000

arena:
  gating: false
  every: 50

eval:
  every: 50
