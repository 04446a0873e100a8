"""What Zelda's memory means, and how it is played."""
