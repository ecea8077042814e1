# AlphaZero on tic-tac-toe: after a short run, the network alone loses to no line of play.
# configs/az.yaml explains every key; those left out here keep their defaults.
version: 1
game: tictactoe
iterations: 20

network:
  hidden: 128

selfplay:
  simulations: 1000 # enough to prove most positions, so that losing moves leave the targets

learner:
  samples_per_position: 20 # games are short, so the default would give few steps
  batch_size: 256
  decay_from: 10
  decay_until: 20
  threads: 1

arena:
  gating: false # nearly every game is drawn, so no candidate could win promotion
  every: 10
