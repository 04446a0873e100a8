"""An archive of states, and search from it towards cells and a score that are passed in."""
