# A very small ResNet, to try that path with no GPU. On a CPU, az.yaml is far stronger.
# configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
iterations: 24
device: cpu

network:
  kind: resnet
  blocks: 2
  channels: 24

selfplay:
  games: 128
  parallel_games: 64
  simulations: 16
  search: gumbel
  exploration: 1.0
  sampled_plies: 14
  random_plies: 8
  td_lambda: 0.8

learner:
  optimizer: adamw
  averaging: false
  threads: 2
  window: 8
  samples_per_position: 3
  batch_size: 128
  learning_rate: 2e-3
  decay_from: 14
  decay_until: 24
  weight_decay: 0.1
  value_weight: 2

arena:
  every: 12
  games: 32
  simulations: 16

eval:
  every: 12
  opponent_simulations: 100
