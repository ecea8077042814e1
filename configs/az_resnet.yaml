# The full AlphaZero, sized for one GPU: about ten minutes on an H100.
# configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
iterations: 32
checkpoint_every: 8

network:
  kind: resnet
  blocks: 6
  channels: 128

selfplay:
  games: 8192
  parallel_games: 8192 # one group, evaluated as two alternating batches of up to 4,096 leaves
  search: gumbel # learns from far fewer simulations than PUCT
  simulations: 24

learner:
  window: 6
  samples_per_position: 3
  batch_size: 2048
  learning_rate: 2e-3
  decay_from: 18
  decay_until: 32

arena:
  gating: false
  every: 8
  games: 512
  simulations: 16

eval:
  every: 8
