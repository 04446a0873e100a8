"""Consoles, what the game's RAM means, scenarios, recording and transitions."""
