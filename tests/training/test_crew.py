"""The threads that share out a run's play."""

import threading
from contextlib import closing

import numpy as np
import pytest

from training.ppo.crew import Crew


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_each_owners_steps_are_all_taken_in_order(workers):
    lengths = np.random.default_rng(workers).integers(0, 30, (4, 3))  # by round and owner
    taken = [[], [], []]

    def task(turn, owner):
        for step in range(lengths[turn, owner]):
            np.sort(np.arange(2000)[::-1])  # which lets another thread run
            taken[owner].append((turn, step))
            yield

    with closing(Crew(workers)) as crew:
        for turn in range(4):
            crew.assign((owner, task(turn, owner)) for owner in range(3))
        crew.work_until(lambda: sum(map(len, taken)) == lengths.sum())
    assert taken == [[(turn, step) for turn in range(4) for step in range(lengths[turn, owner])] for owner in range(3)]


def test_the_others_work_on_while_the_caller_is_away_and_hand_it_their_error():
    began = threading.Event()

    def doomed():
        yield
        began.set()
        raise KeyError("lost")

    with closing(Crew(2)) as crew:
        crew.assign([("one", doomed())])
        assert began.wait(60)
        with pytest.raises(KeyError, match="lost"):
            crew.work_until(lambda: False)
