"""Searches the live game for a scheme's exploits, and proves each with an episode."""

from training.hunting.exploit import Exploit, Hunt
from training.hunting.running import DEFAULT_SECONDS, hunt

__all__ = ["DEFAULT_SECONDS", "Exploit", "Hunt", "hunt"]
