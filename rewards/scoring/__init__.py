"""The one path from transitions to rewards."""
