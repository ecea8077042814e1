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

learner:
  window: 6
  samples_per_position: 2
  batch_size: 2048
  learning_rate: 2e-3
  decay_from: 14
  decay_until: 24

arena:
  gating: false
  every: 12
  games: 512
  simulations: 16

eval:
  every: 12
  games: 32
