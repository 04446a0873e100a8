"""An NES without picture or sound, for games that are played from RAM. docs/architecture.md says how it works."""

from replay.console.headless.engine import HeadlessEngine
from replay.console.headless.faults import UnmodelledError

__all__ = ["HeadlessEngine", "UnmodelledError"]
