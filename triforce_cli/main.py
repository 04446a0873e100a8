"""The entry point. It imports the rest itself, so that even an early Ctrl-C ends quietly."""

from triforce_cli.interruption import interruptible


def main() -> None:
    with interruptible():
        from triforce_cli.app import run

        run()
