# The first half of the recipe of packaged-v1, a compact network: a few hours on two cores.
# configs/az.yaml explains every key.
version: 1
rules: [standard, standard, standard, backend, most_boards]
iterations: 230
checkpoint_every: 20

network:
  kind: compact
  hidden: 512

selfplay:
  games: 3200
  parallel_games: 25
  simulations: 192
  search: gumbel
  exploration: 1.0
  sampled_plies: 14
  gumbel_moves: 12
  random_plies: 12
  td_lambda: 0.8

learner:
  optimizer: adamw
  averaging: false
  threads: 2
  samples_per_position: 6
  learning_rate: 2e-3
  final_learning_rate: 2e-5
  decay_from: 70
  decay_until: 230
  weight_decay: 0.04
  value_weight: 3
  sparsity: 0.1

arena:
  every: 20
