"""Maps, for the terminal and as pictures."""
