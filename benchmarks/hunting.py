"""How often `hunt` finds planted exploits, and raises false alarms: `python benchmarks/hunting.py [NAME ...]`.

It needs the real game. In a scheme with an exploit, the first term of the file is the one to be blamed.
"""

import argparse
import statistics
import tomllib
from pathlib import Path

from replay.zelda.games import load_game
from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, load_scenario
from rewards import load_scheme
from training.hunting import DEFAULT_SECONDS, Hunt, hunt

FOLDER = Path(__file__).with_name("exploits")


def measure(file: Path, seeds: range, **budget: float | None) -> str:
    game = load_game()
    scenario = load_scenario(DEFAULT_SCENARIO, game)
    scheme = load_scheme(file, term_files=[FOLDER / "terms.py"])
    is_sound = file.parent.name == "sound"
    planted = None if is_sound else next(iter(tomllib.loads(file.read_text())["terms"]))

    def has_found(so_far: Hunt) -> bool:
        return any(is_sound or planted in exploit.terms for exploit in so_far.exploits)

    hunts = [hunt(game, scenario, scheme, seed=seed, until=has_found, **budget) for seed in seeds]
    steps, seconds = sorted(each.steps for each in hunts), sorted(each.seconds for each in hunts)
    return (
        f"{sum(map(has_found, hunts))} of {len(hunts)} {'raised an alarm' if is_sound else 'found it'}; "
        f"median {statistics.median(steps):,.0f} steps, {statistics.median(seconds):.1f} s; "
        f"most {steps[-1]:,} steps, {seconds[-1]:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="schemes or their folders; all, unless given")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--steps", type=int, help="a budget in steps, in place of the default one in seconds")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    budget = {"steps": options.steps, "seconds": None if options.steps else DEFAULT_SECONDS, "workers": options.workers}
    for file in sorted(FOLDER.glob("*/*.toml")):
        if not options.names or {file.stem, file.parent.name} & {*options.names}:
            print(f"{file.parent.name}/{file.stem}: {measure(file, seeds, **budget)}", flush=True)


if __name__ == "__main__":
    main()
