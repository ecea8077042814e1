# AlphaZero on tic-tac-toe: after a short run, the network alone loses to no line of play.
# configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
game: tictactoe
iterations: 100

network:
  hidden: 256

learner: # made to remember: with less, some seeds forget a rare position
  samples_per_position: 12
  batch_size: 256
  weight_decay: 0.01
  sparsity: 0
  decay_from: 50
  decay_until: 100
  threads: 1

arena:
  gating: false # good networks all draw, so none could win promotion
  every: 20
