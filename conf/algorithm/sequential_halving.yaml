_target_: bandit.SequentialHalving
rounds: null
