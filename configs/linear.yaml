# A linear policy on named features, by REINFORCE in self-play.
# These are the defaults of `uttt train-linear`. Change any as in `--set seed=1`,
# or in a file of your own, which needs only what it changes.
version: 1 # of this file's format
game: uttt # or tictactoe, isolation or aviary
seed: 0 # the same seed gives the same run
iterations: 40 # raise it to go on with a finished run
time_limit: null # such as 30m; the iteration that passes it is last
checkpoint_every: 1 # iterations between checkpoints; 0 for none
rules: standard # for uttt, also backend or most_boards

selfplay:
  games: 1000 # an iteration; together they give one step

learner:
  learning_rate: 4.0 # at first
  halved_after: 10 # iterations; the rate is a third after twice as many
  damping: 0.05 # the larger, the nearer the step is to the plain gradient
  weight_decay: 0.001 # keeps the policy varied enough for playouts
  baseline_rate: 0.5 # how far the baseline moves towards its latest best fit

arena:
  games: 100 # between the learner and the best so far, each iteration
  promote_at: 0.5 # the score at which the learner becomes best.safetensors

eval:
  every: 10 # iterations between matches; 0 for none
  games: 100 # against each of random and mcts
  opponent_simulations: 50 # a move, for mcts
