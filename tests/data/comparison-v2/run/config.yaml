version: 1
game: uttt
seed: 0
iterations: 1
time_limit: null
checkpoint_every: 1
rules: standard
selfplay:
  games: 20
learner:
  learning_rate: 4.0
  halved_after: 10
  damping: 0.05
  weight_decay: 0.001
  baseline_rate: 0.5
arena:
  games: 2
  promote_at: 0.5
eval:
  every: 0
  games: 100
  opponent_simulations: 50
