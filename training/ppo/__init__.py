"""The learner: collecting rollouts, estimating advantages and updating the network."""
