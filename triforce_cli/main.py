"""The entry point. It imports the rest itself, so that even an early Ctrl-C ends quietly."""

import signal
import sys

INTERRUPTED = 130


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as on Ctrl-C
    try:
        from triforce_cli.app import run

        run()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
