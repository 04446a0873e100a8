"""Threads that share out long tasks a step at a time, so that none waits while there is anything to do."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Condition, Lock

_OVER = object()


@dataclass
class _Task:
    steps: Iterator[object]
    round: int
    steps_taken: int = 0


class Relay:
    """The calling thread is one of the workers, for as long as it is in `work_until`."""

    def __init__(self, workers: int, initializer: Callable[[], object] | None = None) -> None:
        self._lock = Lock()  # entered directly: Ctrl-C could land inside a Condition's own methods, and leave it held
        self._changed = Condition(self._lock)
        self._tasks: dict[Hashable, deque[_Task]] = {}  # by owner
        self._busy: set[Hashable] = set()
        self._rounds, self._is_closed = 0, False
        self._error: BaseException | None = None
        self._helpers, self._pool = workers - 1, ThreadPoolExecutor(max(workers - 1, 1), "relay", initializer)

    def assign(self, tasks: Iterable[tuple[Hashable, Iterator[object]]]) -> None:
        """A round of tasks, each with its owner. An owner's are done in order, and never by two threads at once."""
        with self._lock:
            self._rounds += 1
            for owner, steps in tasks:
                self._tasks.setdefault(owner, deque()).append(_Task(steps, self._rounds))
            self._changed.notify_all()
        for _ in range(self._helpers):
            self._pool.submit(self._help, self._rounds)

    def work_until(self, is_done: Callable[[], bool]) -> None:
        """Take steps of whichever task is furthest behind. An error in any thread is raised here."""
        while claimed := self._claim(is_done):
            owner, task = claimed
            try:
                is_over = next(task.steps, _OVER) is _OVER
            except BaseException as error:
                with self._lock:
                    self._error = self._error or error
                    self._changed.notify_all()
                raise
            with self._lock:
                task.steps_taken += 1
                self._busy.remove(owner)
                if is_over:
                    self._tasks[owner].popleft()
                self._changed.notify_all()

    def close(self) -> None:
        """Waits for the steps under way, and drops the rest."""
        with self._lock:
            self._is_closed = True
            self._changed.notify_all()
        self._pool.shutdown()

    def _help(self, its_round: int) -> None:
        """It ends with the work, so that a program which never closes this can still exit."""
        self.work_until(lambda: self._is_closed or self._rounds > its_round or not any(self._tasks.values()))

    def _claim(self, is_done: Callable[[], bool]) -> tuple[Hashable, _Task] | None:
        with self._lock:
            while not (self._error or is_done()):
                if free := [
                    (owner, tasks[0]) for owner, tasks in self._tasks.items() if tasks and owner not in self._busy
                ]:
                    owner, task = min(free, key=lambda each: (each[1].round, each[1].steps_taken))
                    self._busy.add(owner)
                    return owner, task
                self._changed.wait()
            if self._error:
                raise self._error
            return None
