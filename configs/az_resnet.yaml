# The full AlphaZero, sized for one large GPU and eight cores.
# configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
iterations: 24
checkpoint_every: 8

network:
  kind: resnet
  blocks: 6
  channels: 128

selfplay:
  games: 8192
  parallel_games: 1024 # eight groups, each a worker thread with a batch of its own
  simulations: 24
  search: gumbel
  exploration: 1.0
  sampled_plies: 14
  random_plies: 8
  td_lambda: 0.8

learner:
  optimizer: adamw
  averaging: false
  threads: 2
  window: 6
  samples_per_position: 2
  batch_size: 2048
  learning_rate: 2e-3
  decay_from: 14
  decay_until: 24
  weight_decay: 0.1
  value_weight: 2

arena:
  every: 12
  games: 512
  simulations: 16

eval:
  every: 12
  games: 32
