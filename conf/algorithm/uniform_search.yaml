_target_: bandit.SequentialHalving
rounds: 1
