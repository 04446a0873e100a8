"""Turns rows of RAM into transitions: what happened on each step."""

from replay.transitions.batch import Transitions
from replay.transitions.scan import Tally, read_transitions, scan
from replay.transitions.tracker import Tracker
from replay.zelda.events.facts import Weapon

__all__ = ["Tally", "Tracker", "Transitions", "Weapon", "read_transitions", "scan"]
