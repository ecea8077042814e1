# AlphaZero on tic-tac-toe: after a short run, the network alone loses to no line of play.
# configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
game: tictactoe
iterations: 100

network:
  hidden: 256

learner:
  samples_per_position: 4
  batch_size: 1024
  decay_from: 50
  decay_until: 100
  threads: 1

arena:
  gating: false # good networks all draw, so none could win promotion
  every: 20
