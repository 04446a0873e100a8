"""The entry point. It imports the rest itself, so that even an early Ctrl-C ends quietly."""

import atexit
import gc

from triforce_cli.interruption import interruptible


def main() -> None:
    atexit.register(gc.freeze)  # or Python would search all of numba's and torch's objects as it ends
    with interruptible():
        from triforce_cli.app import run

        run()
