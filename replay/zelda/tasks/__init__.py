"""Scenarios, their routes, the referee of an episode, and a scripted player."""
