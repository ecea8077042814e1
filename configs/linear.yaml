# The defaults of `uttt train-linear`. A file of your own needs only the keys that it changes.
version: 1 # of this file's format
game: uttt # or tictactoe, isolation, aviary
rules: standard # for uttt, also backend or most_boards
seed: 0 # the same seed gives the same run
iterations: 40 # raise it to go on with a finished run
time_limit: null # such as 90s or 5m; ends the run after the iteration that passes it
checkpoint_every: 1 # iterations between the learner's weights in checkpoints/; 0 for none

selfplay:
  games: 1000 # an iteration; together they give one step

learner:
  learning_rate: 4.0 # at first
  halved_after: 10 # iterations; it is a third after twice as many, and so on
  damping: 0.05 # the larger, the nearer the step is to the plain gradient
  weight_decay: 0.001 # keeps weights finite, and the policy varied enough for playouts
  baseline_rate: 0.5 # how far the baseline moves towards its best fit of an iteration's games

arena:
  games: 100 # between the learner and the best so far, each iteration
  promote_at: 0.5 # the score at which the learner becomes best.safetensors

eval:
  every: 10 # iterations between matches against random and mcts; 0 for none
  games: 100 # against each
  opponent_simulations: 50 # a move, for mcts
