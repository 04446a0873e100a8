"""What a worker is given to train, and what it reports back."""

from typing import NamedTuple

from data.errors import InputError
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario, scenario_from
from rewards import Scheme, TermFile
from training.runs.folder import SETTINGS, Run
from training.runs.metrics import Metrics, latest_rate


class Job(NamedTuple):
    """A run, with what its folder never holds: the ROM, users' code, and how to use this machine."""

    run: Run
    game: Game
    term_files: tuple[TermFile, ...] = ()
    engine: str = "auto"
    workers: int = 1
    device: str = "auto"

    def load(self) -> tuple[Scheme, Scenario]:
        """What the run trains on, once it is sure that this job can go on with it."""
        settings, source = self.run.settings, str(self.run.folder / SETTINGS)
        if settings.rom_sha1 != self.game.sha1:
            raise InputError(
                f"{self.run.folder} was trained on the {settings.game} ROM with SHA-1 {settings.rom_sha1}, and this is"
                f" the {self.game.name} ROM with {self.game.sha1}. Check --rom and TRIFORCE_ROM."
            )
        self.run.require_checkpoint()
        scheme = self.run.scheme(self.term_files, or_else="train a new run")
        return scheme, scenario_from(settings.scenario, self.game, f"the scenario in {source}")


class Standing(NamedTuple):
    done: float  # the share of the run
    steps: int
    seconds: float
    wins: float | None  # recent rates: None until an episode has ended
    progress: float | None

    @classmethod
    def of(cls, run: Run, metrics: Metrics) -> "Standing":
        steps, seconds = int(metrics["steps"].max(initial=0)), float(metrics["seconds"].max(initial=0))
        wins, progress = (latest_rate(metrics, name) for name in ("wins", "progress"))
        return cls(run.share_done(metrics), steps, seconds, wins, progress)
