version: 1
game: uttt
seed: 0
iterations: 1
time_limit: null
checkpoint_every: 0
rules:
- standard
device: cpu
start_from: null
network:
  kind: compact
  hidden: 2
  blocks: 6
  channels: 64
learner:
  optimizer: muon
  averaging: true
  batch_size: 256
  learning_rate: 0.005
  final_learning_rate: 0.0001
  decay_from: 40
  decay_until: 100
  weight_decay: 0.02
  threads: 1
  epochs: 1
  clip: 0.2
  value_weight: 1.0
  entropy_weight: 0.05
code:
  module: null
  loss: null
  optimizer: null
selfplay:
  parallel_games: 4
  moves: 16
  rollouts: 2
  gamma: 1.0
  gae_lambda: 0.7
pool:
  share: 0.25
  size: 1
  every: 1
eval:
  every: 0
  games: 4
  opponent_simulations: 20
