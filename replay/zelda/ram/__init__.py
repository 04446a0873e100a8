"""What the game's memory holds: addresses, and readers of Link, his items and the objects around him."""
