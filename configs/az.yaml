# AlphaZero with the pattern network: about ten minutes on two cores.
# These are the defaults of `uttt train-az`. Change any as in `--set seed=1`,
# or in a file of your own, which needs only what it changes.
version: 1 # of this file's format
game: uttt # or tictactoe or isolation; give your own as --game
seed: 0 # the same seed gives the same run
iterations: 200 # raise it to go on with a finished run
time_limit: null # such as 30m; the iteration that passes it is last
checkpoint_every: 10 # iterations between checkpoints; 0 for none
rules: [standard] # games take these in turn; matches use the first
device: auto # cpu, cuda, cuda:N or mps; auto takes a GPU where that helps
start_from: null # in place of random weights: a checkpoint, a run's folder, packaged or packaged-v1

network:
  kind: auto # pattern, compact or resnet; auto is start_from's, or pattern (compact beyond uttt)
  hidden: 128 # pattern, compact: units in the first layer
  blocks: 6 # resnet: residual blocks
  channels: 64 # resnet: their width

selfplay:
  games: 640 # an iteration
  parallel_games: null # on a worker; null is 32, or 320 as a batch for torch
  simulations: 40 # a move
  deep_simulations: null # a move, in the plies that decide a game
  deep_from: 16 # the first of those plies
  deep_until: 39 # the last of them
  search: puct # how the root explores; or gumbel
  exploration: 0.8 # c_puct
  noise_alpha: 0.6 # puct: of the Dirichlet noise at the root
  noise_fraction: 0.25 # puct: the noise's share of the prior
  sampled_plies: 0 # until this ply, moves are drawn by visits, unless gumbel picks
  move_noise: 0.05 # puct: noise on the values that choose later moves
  gumbel_moves: 8 # gumbel: moves that sequential halving starts with
  gumbel_scale: 1.0 # gumbel: c_scale, the values' weight against the prior
  random_plies: 10 # each game opens with 0 to this many random moves
  td_lambda: 0.75 # value targets: 1 is the outcome, 0 the search's value
  overlap: null # play the next games while the learner works; null: on Ray, or if it has one thread

learner:
  optimizer: muon # muon or adamw
  averaging: true # what plays is the mean of the weights over an iteration
  batch_size: 4096 # samples in a gradient step
  learning_rate: 0.01 # until decay_from; it scales your own optimiser's too
  final_learning_rate: 0.0001 # from decay_until, unless above learning_rate
  decay_from: 100 # the iteration at which the rate begins to fall
  decay_until: 200 # the iteration at which its linear fall ends
  weight_decay: 0.02 # a step shrinks the weights by this times the rate
  threads: 1 # a seed gives the same run only with the same number
  window: 40 # iterations of games in the replay buffer, once it has grown
  samples_per_position: 5.0 # how often a position is learned from
  value_weight: 10.0 # of the value loss, beside the policy loss
  sparsity: 0.0 # a price on active units, which slow a compact network

arena:
  gating: false # whether a new network must win here to take over self-play
  promote_at: 0.55 # the score that it then needs against the best so far
  every: 10 # iterations between matches
  games: 128 # in each match
  simulations: 32 # a move, for both networks

eval: # the curves under eval/, for the learner's network
  every: 20 # iterations between matches; 0 for none
  games: 64 # against each of mcts and heuristic
  simulations: 8 # a move, for the network
  opponent_simulations: 800 # a move, for the opponents

workers:
  backend: threads # or ray
  count: null # null is one a core
  address: null # ray: a cluster's head, as host:port; null starts one here

code: # a run notes your own code here, and never runs it
  module: null # the name given as --module
  loss: null # the name given as --loss
  optimizer: null # the name given as --optimizer
