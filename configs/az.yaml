# AlphaZero with the pattern network: about ten minutes on two cores.
# These are the built-in defaults. Change any key with --set, as in --set selfplay.games=1000.
version: 1 # of this file's format
game: uttt # or tictactoe or isolation
rules: [standard] # games take these in turn; the arena and eval use the first
seed: 0 # the same seed gives the same run
iterations: 200 # raise it to go on with a finished run
time_limit: null # stop after this much training, as in 30m
checkpoint_every: 10 # iterations between the learner's copies in checkpoints/; 0 for none
device: auto # cpu, cuda, cuda:N or mps; auto keeps a pattern or compact network on the CPU
start_from: null # in place of random weights: a checkpoint, a run's folder, packaged or packaged-v1

network:
  kind: pattern # or compact or resnet, which have defaults of their own for keys left out
  hidden: 128 # pattern, compact: units in the first layer
  blocks: 6 # resnet: residual blocks
  channels: 64 # resnet: their width

selfplay:
  games: 640 # an iteration
  parallel_games: 32 # played side by side on one worker; for a resnet, this is the batch size
  simulations: 40 # a move
  search: puct # how the root explores; or gumbel
  exploration: 0.8 # c_puct
  noise_alpha: 0.6 # puct: of the Dirichlet noise at the root
  noise_fraction: 0.25 # puct: the noise's share of the prior
  sampled_plies: 0 # puct: until here moves are drawn by visits
  move_noise: 0.05 # puct: after that, the best move is played, with this much noise on the values
  gumbel_moves: 8 # gumbel: moves that sequential halving starts with
  gumbel_scale: 1.0 # gumbel: c_scale, how much values count against the prior
  random_plies: 10 # each game opens with 0 to this many random moves
  td_lambda: 0.75 # value targets: 1 is the game's outcome, and 0 the search's value
  overlap: null # play the next games while the learner works; null: on Ray, or if it has one thread

learner:
  optimizer: muon # or adamw
  averaging: true # the network that plays is the mean of the weights over an iteration's steps
  window: 40 # iterations of games in the replay buffer, once it has grown
  samples_per_position: 5 # how often each position is learned from, on average
  batch_size: 4096 # samples in a gradient step
  learning_rate: 1e-2 # until decay_from
  final_learning_rate: 1e-4 # from decay_until
  decay_from: 100 # the rate falls linearly from this iteration
  decay_until: 200 # to this one, and then stays
  weight_decay: 0.02 # a step shrinks the weights by this times the learning rate
  value_weight: 10 # of the value loss, beside the policy loss
  sparsity: 0 # the price of active hidden units; fewer make a compact network's search faster
  threads: 1 # the same seed gives the same run only with the same number

arena:
  gating: false # if true, a new network takes over self-play only once it has won in the arena
  promote_at: 0.55 # the score that it then needs against the best so far
  every: 10 # iterations
  games: 128 # in each match
  simulations: 32 # a move, for both networks

eval: # the curves under eval/, for the learner's network
  every: 20 # iterations; 0 for never
  games: 64 # against each of mcts and heuristic
  simulations: 8 # a move, for the network
  opponent_simulations: 800 # a move, for the opponents that search

workers:
  backend: threads # or ray
  count: null # all cores
  address: null # ray: a cluster's head, as host:port; null starts a local cluster

code: # a run notes here the names of your own code; nothing is ever run from them
  module: null # from --module
  loss: null # from --loss
  optimizer: null # from --optimizer
