version: 1
game: uttt
seed: 0
iterations: 1
time_limit: null
checkpoint_every: 10
rules:
- standard
device: auto
network:
  kind: compact
  hidden: 4
  blocks: 6
  channels: 64
selfplay:
  games: 2
  parallel_games: 8
  simulations: 16
  search: gumbel
  exploration: 1.0
  noise_alpha: 0.6
  noise_fraction: 0.25
  sampled_plies: 14
  gumbel_moves: 8
  gumbel_scale: 1.0
  random_plies: 8
  td_lambda: 0.8
learner:
  window: 20
  samples_per_position: 4.0
  batch_size: 128
  learning_rate: 0.002
  final_learning_rate: 0.0001
  decay_from: 100
  decay_until: 200
  weight_decay: 0.1
  value_weight: 2.0
  sparsity: 0.15
  threads: 2
arena:
  gating: true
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
