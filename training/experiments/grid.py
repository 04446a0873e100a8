"""Trains many runs at once, each in a worker of its own, and starts again from the checkpoint when one is lost."""

import logging
import multiprocessing
import signal
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection

from data.errors import InputError
from training.runs.job import Job, Standing

ATTEMPTS = 3  # in a row that reach no new checkpoint
PATIENCE = 0.25  # seconds

# Trains a job somewhere. It yields news, or None after PATIENCE, and stops the worker when it is closed.
Attempt = Callable[[Job], Generator[Standing | None]]
Watch = Callable[[Job, Standing], None]


class WorkerLostError(OSError):
    pass


def see_through(job: Job, attempt: Attempt, watch: Watch, should_stop: Callable[[], bool]) -> None:
    """Train one run to its end, or until it should stop."""
    losses, saved = 0, len(job.run.metrics()["steps"])
    while not should_stop():
        try:
            with closing(attempt(job)) as news:
                for standing in news:
                    if standing:
                        watch(job, standing)
                    if should_stop():
                        break
            return
        except WorkerLostError:
            before, saved = saved, len(job.run.metrics()["steps"])
            losses = losses + 1 if saved == before else 0
            if losses == ATTEMPTS:
                raise
            logging.getLogger("triforce").info(f"{job.run.folder} lost its worker, and goes on from its checkpoint.")


def train_grid(jobs: list[Job], attempt: Attempt, at_once: int, watch: Watch) -> None:
    """A run that fails does not stop the others: all failures are raised together at the end."""
    stopping = threading.Event()
    with ThreadPoolExecutor(at_once) as pool:
        try:
            futures = [pool.submit(see_through, job, attempt, watch, stopping.is_set) for job in jobs]
            wait(futures)
        finally:
            stopping.set()
    failures = []
    for job, future in zip(jobs, futures, strict=True):
        try:
            future.result()
        except (InputError, OSError) as error:
            failures.append(f"\n  {job.run.folder}: {error}")
    if failures:
        raise InputError(f"{len(failures)} of {len(jobs)} runs did not finish.{''.join(failures)}")


def attempt_locally(job: Job) -> Generator[Standing | None]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    worker = context.Process(target=_work, args=(theirs,))
    resource_tracker.ensure_running()  # or starting the worker would, and that unblocks signals
    # The worker inherits this, so a Ctrl-C reaches only us. Closing the pipe, or dying, is what stops it.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    with theirs:
        worker.start()
    under_way = False
    try:
        with ours, suppress(EOFError, ConnectionError):
            ours.send(job)
            while True:
                news = ours.recv() if ours.poll(PATIENCE) else None
                if isinstance(news, Exception):
                    raise news
                under_way = under_way or news is not None
                yield news
    finally:
        if not under_way:  # it has nothing to save, and may be compiling
            worker.join(PATIENCE)
            worker.terminate()
        worker.join()
    if worker.exitcode:
        raise WorkerLostError(f"Its worker keeps dying (code {worker.exitcode}). If memory is short, lower --workers.")


def _work(parent: Connection) -> None:
    with suppress(EOFError, OSError):  # the parent has gone, or wants no more
        job = parent.recv()
        from training.ppo.trainer import train

        if parent.poll():  # it sends nothing after the job, so the pipe is closed
            return
        try:
            with closing(train(job)) as updates:
                for metrics in updates:
                    parent.send(Standing.of(job.run, metrics))
        except (InputError, OSError) as error:
            parent.send(error)
