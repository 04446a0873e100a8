"""The threads that share out a run's play."""

import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

from training.ppo.relay import Relay


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_each_owners_steps_are_all_taken_in_order(workers):
    lengths = np.random.default_rng(workers).integers(0, 30, (4, 3))  # by round and owner
    taken = [[], [], []]

    def task(turn, owner):
        for step in range(lengths[turn, owner]):
            np.sort(np.arange(2000)[::-1])  # which lets another thread run
            taken[owner].append((turn, step))
            yield

    with closing(Relay(workers)) as relay:
        for turn in range(4):
            relay.assign((owner, task(turn, owner)) for owner in range(3))
        relay.work_until(lambda: sum(map(len, taken)) == lengths.sum())
    assert taken == [[(turn, step) for turn in range(4) for step in range(lengths[turn, owner])] for owner in range(3)]


def test_the_others_work_on_while_the_caller_is_away_and_hand_it_their_error():
    began = threading.Event()

    def doomed():
        yield
        began.set()
        raise KeyError("lost")

    with closing(Relay(2)) as relay:
        relay.assign([("one", doomed())])
        assert began.wait(60)
        with pytest.raises(KeyError, match="lost"):
            relay.work_until(lambda: False)


def test_a_program_that_never_closes_it_still_ends():
    script = "from training.ppo.relay import Relay; kept = Relay(3); kept.assign([(0, map(print, range(3)))])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120) == "0\n1\n2\n"
