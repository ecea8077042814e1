# The second part of the packaged network's recipe: about 40 minutes on two cores.
# For the recipe, set start_from to a run of az.yaml. As it is, it trains the packaged network on.
version: 1
rules: [most_boards, standard, most_boards, standard, backend]
iterations: 220
checkpoint_every: 20
start_from: packaged

selfplay:
  games: 1600
  parallel_games: 40
  simulations: 48

learner:
  window: 50
  learning_rate: 6e-3
  final_learning_rate: 5e-5
  decay_from: 60
  decay_until: 220

arena:
  every: 40

eval:
  every: 40
