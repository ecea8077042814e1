# AlphaZero on isolation, with a compact network.
# configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
game: isolation

network:
  hidden: 512

selfplay:
  simulations: 96
  search: gumbel
  exploration: 1.0
  sampled_plies: 14
  random_plies: 8
  td_lambda: 0.8

learner:
  optimizer: adamw
  averaging: false
  threads: 2
  window: 20
  samples_per_position: 6
  batch_size: 2048
  learning_rate: 2e-3
  weight_decay: 0.1
  value_weight: 2
  sparsity: 0.15

arena:
  gating: true
  every: 2
