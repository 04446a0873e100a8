"""`triforce inspect`: an episode, a step at a time."""
