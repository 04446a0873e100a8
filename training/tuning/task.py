"""What a search is asked to do, and how its runs and hunts are made."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme, TermFile
from training.experiments import plan
from training.experiments.grid import Attempt
from training.hunting import DEFAULT_SECONDS, Exploit, Hunt, hunt
from training.runs.job import Job
from training.runs.settings import RunSettings


class Task(NamedTuple):
    game: Game
    scenario: Scenario
    guidance: str
    ppo: plan.Changes
    steps: int  # within which a scheme should teach it
    seed: int
    term_files: tuple[TermFile, ...]
    engine: str
    attempt: Attempt  # where runs train
    at_once: int
    cores: int  # of this machine, for hunts

    def settings(self, scheme: Scheme, name: str, steps: int, seed: int) -> RunSettings:
        planned = plan.plan_run(self.game, self.scenario, scheme, self.ppo, steps, guidance=self.guidance)
        return replace(planned, scheme_name=name, seed=seed)

    def job(self, scheme: Scheme, name: str, steps: int, seed: int, parent: Path) -> Job:
        """It takes up any run that an earlier command made for the same."""
        (run,) = plan.create_grid([self.settings(scheme, name, steps, seed)], parent)
        return Job(run, self.game, self.term_files, self.engine)

    def hunt(self, scheme: Scheme, seconds: float, seed: int, least_steps: int = 0) -> Hunt:
        def until(so_far: Hunt) -> bool:
            """Others may be near, so it goes on a little after its first."""
            if winning_exploits(so_far):
                return so_far.seconds > seconds / 2
            return so_far.seconds > seconds and so_far.steps >= least_steps

        where = self.game, self.scenario, scheme
        return hunt(
            *where,
            guidance=self.guidance,
            seconds=max(seconds, DEFAULT_SECONDS),
            seed=seed,
            workers=self.cores,
            engine=self.engine,
            until=until,
        )


def winning_exploits(found: Hunt) -> list[Exploit]:
    return [each for each in found.exploits if each.beats_winning]
