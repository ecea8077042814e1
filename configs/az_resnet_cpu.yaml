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

learner:
  window: 8
  samples_per_position: 3
  batch_size: 128
  decay_from: 14
  decay_until: 24

arena:
  gating: false
  every: 12
  games: 32
  simulations: 16

eval:
  every: 12
  opponent_simulations: 100
