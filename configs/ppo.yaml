# Masked PPO in self-play: about ten minutes on two cores.
# These are the built-in defaults. Change any key with --set, as in --set learner.clip=0.1.
version: 1 # of this file's format
game: uttt # the only one with a vector env
rules: [standard] # one rule set
seed: 0 # the same seed gives the same run
iterations: 75 # raise it to go on with a finished run
time_limit: null # stop after this much training, as in 30m
checkpoint_every: 10 # iterations between the copies in checkpoints/; 0 for none
device: auto # cpu, cuda, cuda:N or mps; auto takes a GPU if there is one
start_from: null # in place of random weights: a checkpoint, a run's folder, packaged or packaged-v1

network:
  kind: pattern # or compact or resnet
  hidden: 128 # pattern, compact: units in the first layer
  blocks: 6 # resnet: residual blocks
  channels: 64 # resnet: their width

selfplay:
  parallel_games: 1024 # of the vector env
  moves: 16 # in each of them, in a rollout; the learner then learns from these
  rollouts: 16 # an iteration
  gamma: 1.0 # the discount for each move
  gae_lambda: 0.7 # advantages: 1 trusts the game's outcome, and 0 the next position's value

pool: # earlier copies of the learner, one of which is drawn as each iteration's rival
  share: 0.2 # of the games, in which the rival plays one side; 0 for pure self-play
  size: 8 # the newest are kept
  every: 5 # iterations between copies

learner:
  optimizer: muon # or adamw
  averaging: true # checkpoints hold the mean of the weights over an iteration's steps
  epochs: 1 # passes over each rollout
  batch_size: 2048 # moves in a gradient step
  learning_rate: 5e-3 # until decay_from
  final_learning_rate: 1e-4 # from decay_until
  decay_from: 30 # the rate falls linearly from this iteration
  decay_until: 75 # to this one, and then stays
  weight_decay: 0.02 # a step shrinks the weights by this times the learning rate
  clip: 0.2 # how far a move's chance may change, as a ratio, before it gains no more
  value_weight: 1.0 # of the value loss, beside the policy loss
  entropy_weight: 0.05 # of the bonus that keeps the policy exploring
  threads: 2 # the same seed gives the same run only with the same number

eval: # the curves under eval/
  every: 10 # iterations; 0 for never
  games: 100 # against each of random and mcts
  opponent_simulations: 800 # a move, for the opponents that search

code: # a run notes here the names of your own code; nothing is ever run from them
  module: null # from --module
  loss: null # from --loss
  optimizer: null # from --optimizer
