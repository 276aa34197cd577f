# @package _global_
# How often each budget of pulls finds one arm at 0.5 among seven at 0.4.
defaults:
  - override /environment: bernoulli

environment:
  means: [0.5, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4]
  arms: null
hydra:
  sweeper:
    params:
      algorithm: sequential_halving,uniform_search
      horizon: 1200,4800
