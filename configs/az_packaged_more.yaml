# The third part of the packaged network's recipe: about 45 minutes on two cores.
# For the recipe, set start_from to a run of az_packaged.yaml, whose network is then widened.
version: 1
rules: [most_boards, standard, most_boards, standard, backend]
iterations: 200
checkpoint_every: 20
start_from: packaged

network:
  hidden: 256

selfplay:
  games: 1600
  parallel_games: 40
  simulations: 64

learner:
  window: 60
  samples_per_position: 4
  learning_rate: 5e-3
  final_learning_rate: 5e-5
  decay_from: 70
  decay_until: 200

arena:
  every: 200

eval:
  every: 0
