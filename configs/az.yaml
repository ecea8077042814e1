# AlphaZero with the compact network: about ten minutes on two cores.
# These are the built-in defaults. Change any key with --set, as in --set selfplay.games=1000.
version: 1 # of this file's format
game: uttt
rules: [standard] # games take these in turn; the arena and eval use the first
seed: 0
iterations: 200 # raise it to go on with a finished run
time_limit: null # stop after this much training, as in 30m
checkpoint_every: 10 # iterations between the copies in checkpoints/; 0 for none
device: auto # cpu, cuda or cuda:N; the compact network always uses the CPU
start_from: null # in place of random weights: a checkpoint, a run's folder, or packaged

network:
  kind: compact # or resnet
  hidden: 512 # compact: units in the first layer
  blocks: 6 # resnet: residual blocks
  channels: 64 # resnet: their width

selfplay:
  games: 640 # an iteration
  parallel_games: 32 # played side by side on one worker; for a resnet, this is the batch size
  simulations: 96 # a move
  search: gumbel # how the root explores; or puct
  exploration: 1.0 # c_puct
  gumbel_moves: 8 # gumbel: moves that sequential halving starts with
  gumbel_scale: 1.0 # gumbel: c_scale, how much values count against the prior
  noise_alpha: 0.6 # puct: of the Dirichlet noise at the root
  noise_fraction: 0.25 # puct: the noise's share of the prior
  sampled_plies: 14 # puct: until here moves are drawn by visits, and after it the best is played
  random_plies: 8 # each game opens with 0 to this many random moves
  td_lambda: 0.8 # value targets: 1 is the game's outcome, and 0 the search's value

learner:
  window: 20 # iterations of games in the replay buffer, once it has grown
  samples_per_position: 6 # how often each position is learned from, on average
  batch_size: 2048
  learning_rate: 2e-3 # of AdamW
  final_learning_rate: 1e-4
  decay_from: 100 # the rate falls linearly from this iteration
  decay_until: 200 # to this one, and then stays
  weight_decay: 0.1
  value_weight: 2 # of the value loss, beside the policy loss
  sparsity: 0.15 # compact: the price of active hidden units; fewer make the search faster
  threads: 2 # the same seed gives the same run only with the same number

arena:
  gating: true # if false, every new network takes over self-play; tictactoe defaults to false
  promote_at: 0.55 # the score that a candidate needs against the best so far
  every: 2 # iterations
  games: 128
  simulations: 32

eval: # the curves under eval/, for the best network
  every: 20 # iterations; 0 for never
  games: 64 # against each of mcts and heuristic
  simulations: 8
  opponent_simulations: 800

workers:
  backend: threads # or ray
  count: null # all cores
  address: null # ray: a cluster's head, as host:port; null starts a local cluster
