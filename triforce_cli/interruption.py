"""Makes Ctrl-C and SIGTERM stop a command quietly, wherever they land."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
_RETRY_SECONDS = 0.01


@contextmanager
def interruptible() -> Iterator[None]:
    """Libraries lose a KeyboardInterrupt: numpy as it probes an object, Python in callbacks and finalisers.

    So one that is dropped is raised again, and one that was turned into another error still counts.
    """
    interrupted = False

    class Interruption(KeyboardInterrupt):
        def __del__(self) -> None:
            if signal.getsignal(signal.SIGALRM) is interrupt:
                signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise Interruption

    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if interrupted else report(lost)
    # A shell's background job ignores Ctrl-C, and should go on doing so.
    stops = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    try:
        for number in signal.SIGALRM, *stops:
            signal.signal(number, interrupt)
        yield
    except BaseException:
        if not interrupted:
            raise
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        for number in stops:
            signal.signal(number, signal.SIG_DFL)
