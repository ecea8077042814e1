# Masked PPO in self-play: some minutes on two cores.
# These are the defaults of `uttt train-ppo`. Change any as in `--set seed=1`,
# or in a file of your own, which needs only what it changes.
version: 1 # of this file's format
game: uttt # or tictactoe or isolation; give your own as --game
seed: 0 # the same seed gives the same run
iterations: 75 # raise it to go on with a finished run
time_limit: null # such as 30m; the iteration that passes it is last
checkpoint_every: 10 # iterations between checkpoints; 0 for none
rules: [standard] # one rule set
device: auto # cpu, cuda, cuda:N or mps; auto takes a GPU where that helps
start_from: null # in place of random weights: a checkpoint, a run's folder, packaged or packaged-v1

network:
  kind: auto # pattern, compact or resnet; auto is start_from's, or pattern (compact beyond uttt)
  hidden: 128 # pattern, compact: units in the first layer
  blocks: 6 # resnet: residual blocks
  channels: 64 # resnet: their width

selfplay:
  parallel_games: 1024 # played side by side
  moves: 16 # in each game, in a rollout; the learner then learns from these
  rollouts: 16 # an iteration
  gamma: 1.0 # the discount for each move
  gae_lambda: 0.7 # advantages: 1 trusts the outcome, 0 the next value

pool: # earlier copies of the learner; each iteration draws one as an opponent
  share: 0.2 # of the games, in which a copy plays one side; 0 for none
  size: 8 # the newest copies are kept
  every: 5 # iterations between copies

learner:
  optimizer: muon # muon or adamw
  averaging: true # what plays is the mean of the weights over an iteration
  batch_size: 2048 # moves in a gradient step
  learning_rate: 0.005 # until decay_from; it scales your own optimiser's too
  final_learning_rate: 0.0001 # from decay_until, unless above learning_rate
  decay_from: 30 # the iteration at which the rate begins to fall
  decay_until: 75 # the iteration at which its linear fall ends
  weight_decay: 0.02 # a step shrinks the weights by this times the rate
  threads: 2 # a seed gives the same run only with the same number
  epochs: 1 # passes over each rollout
  clip: 0.2 # a move gains no more once its chance has changed by this share
  value_weight: 1.0 # of the value loss, beside the policy loss
  entropy_weight: 0.05 # of the bonus that keeps the policy exploring

eval: # the curves under eval/
  every: 10 # iterations between matches; 0 for none
  games: 100 # against each of random and mcts
  opponent_simulations: 800 # a move, for mcts

code: # a run notes your own code here, and never runs it
  module: null # the name given as --module
  loss: null # the name given as --loss
  optimizer: null # the name given as --optimizer
