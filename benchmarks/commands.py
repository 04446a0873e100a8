"""Each command as a user runs it, start-up included: with nothing compiled yet, and then warm."""

from timing import TRIFORCE, Figures, cold_and_warm

# In order, since later ones read what earlier ones wrote.
COMMANDS = (
    "--help",
    "record --episodes 100 --seed 1 --out play.parquet",
    "rescore play.parquet",
    "rescore play.parquet --ablate",
    "train --steps 4096",
    "report play.parquet",
    "audit play.parquet --scheme flat",
    "report play.parquet --html page.html",
    "report study",
    "inspect play.parquet",
    "inspect play.parquet --episode 0 --step 100",
    "schemes",
    "export play.parquet --out steps.csv",
    "export play.parquet --out win.gif",
    "export play.parquet --out win.bk2",
    "import win.bk2",
)


def measure() -> Figures:
    yield from cold_and_warm({f"`triforce {command}`": [TRIFORCE, *command.split()] for command in COMMANDS})
