version: 1
game: uttt
seed: 0
iterations: 1
time_limit: null
checkpoint_every: 10
rules:
- standard
device: auto
start_from: null
network:
  kind: pattern
  hidden: 4
  blocks: 6
  channels: 64
learner:
  optimizer: muon
  averaging: true
  batch_size: 128
  learning_rate: 0.01
  final_learning_rate: 0.0001
  decay_from: 100
  decay_until: 200
  weight_decay: 0.02
  threads: 1
  window: 40
  samples_per_position: 5.0
  value_weight: 10.0
  sparsity: 0.0
code:
  module: null
  loss: null
  optimizer: null
selfplay:
  games: 2
  parallel_games: 8
  simulations: 16
  search: puct
  exploration: 0.8
  noise_alpha: 0.6
  noise_fraction: 0.25
  sampled_plies: 0
  move_noise: 0.05
  gumbel_moves: 8
  gumbel_scale: 1.0
  random_plies: 10
  td_lambda: 0.75
  overlap: null
arena:
  gating: false
  promote_at: 0.55
  every: 1
  games: 2
  simulations: 8
eval:
  every: 0
  games: 4
  simulations: 8
  opponent_simulations: 50
workers:
  backend: threads
  count: null
  address: null
