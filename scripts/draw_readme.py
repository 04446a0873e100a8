"""Draws the README's picture from a real `triforce report`."""

import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

ARGUMENTS = "report samples --scheme flat --scheme scaled"
FIRST_LINE, LINES = "Using a key earns nothing", 18

if __name__ == "__main__":
    command = [Path(sys.executable).with_name("triforce"), *ARGUMENTS.split()]
    environment = {**os.environ, "FORCE_COLOR": "1", "COLUMNS": "100"}
    lines = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.splitlines()
    first = next(index for index, line in enumerate(lines) if FIRST_LINE in line)
    console = Console(record=True, width=100)
    console.print(Text.from_ansi("\n".join(lines[first : first + LINES]).partition("\n\n")[0]))
    console.save_svg(str(Path(__file__).parents[1] / "docs" / "report.svg"), title=f"triforce {ARGUMENTS}")
