import signal
import subprocess
import sys

import pytest

PRELUDE = """
import contextlib, signal, sys, time
from triforce_cli.interruption import interruptible

def stop(*_):
    signal.raise_signal({number})

class Probed:
    __getattr__ = stop

class Finalised:
    __del__ = stop

def convert():
    try:
        stop()
    except BaseException:
        raise ImportError("an extension did not load") from None
"""


def run(program, number=signal.SIGINT, **options):
    command = [sys.executable, "-c", PRELUDE.format(number=int(number)) + program]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "loss",
    ["with contextlib.suppress(BaseException): stop()", "numpy.arange(3) == Probed()", "Finalised()", "convert()"],
)
def test_a_stop_that_a_library_loses_still_ends_the_command(loss, number):
    done = run(f"import numpy\nwith interruptible():\n {loss}\n time.sleep(30)\n print('went on')", number)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_tidying_up_is_not_interrupted_again():
    done = run("with interruptible():\n try: stop()\n finally: time.sleep(0.2); print('saved')")
    assert (done.returncode, done.stdout, done.stderr) == (130, "saved\n", "")


def test_ctrl_c_while_the_command_is_still_loading_is_quiet():
    hook = "sys.addaudithook(lambda event, about: event == 'import' and about[0] == 'typer' and stop())"
    done = run(f"{hook}\nfrom triforce_cli.main import main\nmain()")
    assert (done.returncode, done.stderr) == (130, "")


def test_a_background_job_goes_on_ignoring_ctrl_c():
    done = run(
        "with interruptible():\n stop(); print('went on')",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    )
    assert (done.returncode, done.stdout) == (0, "went on\n")


def test_other_errors_are_left_alone():
    assert "ZeroDivisionError" in run("with interruptible(): 1 / 0").stderr
