"""Where the files that ship with Triforce lie."""

from pathlib import Path
from typing import Final

FOLDER: Final = Path(__file__).parent
SAMPLES: Final = FOLDER / "samples"
STUDY: Final = FOLDER / "study"
PRETRAINED: Final = FOLDER / "pretrained"
