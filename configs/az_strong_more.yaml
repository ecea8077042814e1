# The second half of the recipe of packaged-v1, a compact network: a few hours on two cores.
# For the recipe, set start_from to a run of az_strong.yaml. As it is, it trains packaged-v1 on.
version: 1
rules: [standard, standard, standard, backend, most_boards]
iterations: 190
checkpoint_every: 20
start_from: packaged-v1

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
  learning_rate: 1e-3
  final_learning_rate: 1e-5
  decay_from: 0
  decay_until: 190
  weight_decay: 0.04
  value_weight: 3
  sparsity: 0.1

arena:
  every: 20
