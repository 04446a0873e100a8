"""Trains on a Ray cluster. No disk is shared: a job takes its checkpoint along, and sends its files back."""

import logging
import socket
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from data.errors import InputError
from data.extras import import_extra
from training.experiments.grid import PATIENCE, WorkerLostError
from training.runs.folder import CHECKPOINT, METRICS, POLICY
from training.runs.job import Job, Standing

ray = import_extra("ray", extra="ray", purpose="--ray")

MOST_AT_ONCE = 256  # each holds a lock file open here

Files = dict[str, bytes]


@contextmanager
def connected(address: str) -> Iterator[None]:
    if "://" in address:
        raise InputError("Ray's client cannot stream checkpoints. Run this on a node of the cluster, with HOST:PORT.")
    host, _, port = address.rpartition(":")
    try:
        if host:  # Ray itself would try for many minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach Ray at {address} ({error}). Give the address that `ray start` printed."
        ) from None
    try:
        with redirect_stdout(sys.stderr):  # Ray prints its warnings, which are no results
            yield
    finally:
        ray.shutdown()


def cluster_cores() -> int:
    return min(max(int(ray.cluster_resources().get("CPU", 1)), 1), MOST_AT_ONCE)


def attempt_on_ray(job: Job) -> Generator[Standing | None]:
    run = job.run
    with run.claimed():
        run.require_checkpoint()
        needed = [*(run.folder / name for name in (CHECKPOINT, POLICY, METRICS)), *run.unsampled().values()]
        files = {file.relative_to(run.folder).as_posix(): file.read_bytes() for file in needed if file.exists()}
        # Ray's own retry would start again from these files, and not from the last checkpoint.
        task = ray.remote(num_cpus=job.workers, num_gpus=int(job.device == "cuda"), max_retries=0)(_work)
        # It may use only a GPU that it has reserved.
        stream: Any = task.remote(job._replace(device="cuda" if job.device == "cuda" else "cpu"), files)
        try:
            while True:
                if not ray.wait([stream], timeout=PATIENCE)[0]:
                    yield None
                elif (reference := next(stream, None)) is None:
                    return
                else:
                    news, files = ray.get(reference)
                    run.write(files)
                    if isinstance(news, Exception):
                        raise news
                    yield news
        except ray.exceptions.RayError as error:
            cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
            raise WorkerLostError(
                f"Its worker keeps failing. Every node needs this release of Triforce. {cause}"
            ) from None
        finally:
            ray.cancel(stream)


def _work(job: Job, files: Files) -> Iterator[tuple[Standing | Exception, Files]]:
    from training.ppo.trainer import train

    with TemporaryDirectory(prefix="triforce-") as scratch:
        run = replace(job.run, folder=Path(scratch))
        run.write(files)
        sent: dict[Path, tuple[int, int]] = {}

        def changed() -> Files:
            stats = {file: file.stat() for file in run.folder.rglob("[!.]*") if file.is_file()}
            stamps = {file: (stat.st_mtime_ns, stat.st_size) for file, stat in stats.items()}
            fresh = sorted((file for file in stamps if stamps[file] != sent.get(file)), key=lambda f: f.name == METRICS)
            sent.update(stamps)
            return {file.relative_to(run.folder).as_posix(): file.read_bytes() for file in fresh}

        try:
            with closing(train(job._replace(run=run))) as updates:
                for metrics in updates:
                    yield Standing.of(run, metrics), changed()
        except (InputError, OSError) as error:
            yield error, changed()
