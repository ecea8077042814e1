# The fourth part of the packaged network's recipe: about 15 minutes on two cores.
# For the recipe, set start_from to a run of az_packaged_more.yaml.
version: 1
rules: [most_boards, standard, most_boards, standard, backend]
iterations: 30
start_from: packaged

selfplay:
  games: 1600
  parallel_games: 40
  simulations: 64
  deep_simulations: 500
  move_noise: 0.08
  td_lambda: 0.6

learner:
  window: 30
  samples_per_position: 5
  learning_rate: 2e-3
  final_learning_rate: 5e-5
  decay_from: 10
  decay_until: 30

arena:
  every: 30

eval:
  every: 0
