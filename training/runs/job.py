"""What a worker is given to train, and what it reports back."""

from typing import NamedTuple

from data.errors import InputError
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario, scenario_from
from rewards import Scheme, TermFile
from training.observation import Observer
from training.runs.folder import SETTINGS, Run
from training.runs.metrics import RECENT_EPISODES, Metrics, latest_rate, recent_episodes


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
        Observer(settings.observation, settings.guidance)
        scheme = self.run.scheme(self.term_files, or_else="train a new run")
        return scheme, scenario_from(settings.scenario, self.game, f"the scenario in {source}")

    def other_scenarios(self) -> list[Scenario]:
        source = f"a scenario in {self.run.folder / SETTINGS}"
        return [scenario_from(plain, self.game, source) for plain in self.run.settings.also]


class Standing(NamedTuple):
    done: float  # the share of the run
    steps: int
    seconds: float
    episodes: int  # the latest of training, which the three rates rest on
    wins: float | None
    progress: float | None  # with a route
    found: float | None  # without

    @classmethod
    def of(cls, run: Run, metrics: Metrics) -> Standing:
        steps, seconds = int(metrics["steps"].max(initial=0)), float(metrics["seconds"].max(initial=0))
        episodes, rates = recent_episodes(metrics), dict.fromkeys(["wins", "progress", "found"])
        if episodes >= RECENT_EPISODES:  # the first few to end are the lucky or the dead
            rates |= {name: latest_rate(metrics, name) for name in ("wins", run.settings.measure_of_progress)}
        return cls(run.share_done(metrics), steps, seconds, episodes, **rates)
