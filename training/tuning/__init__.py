"""Searches a scheme's amounts for those that teach the task."""
