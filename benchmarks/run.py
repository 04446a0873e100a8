"""Prints the table in docs/benchmarks.md: `python benchmarks/run.py [NAME ...]`, on a quiet machine."""

import importlib
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

BENCHMARKS = ("engine", "rescore", "commands", "learning")


def measure(name: str) -> list[tuple[str, str]]:
    return importlib.import_module(name).measure()


if __name__ == "__main__":
    print("| what | figure |\n|---|---|")
    for benchmark in sys.argv[1:] or BENCHMARKS:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            for label, figure in fresh_process.submit(measure, benchmark).result():
                print(f"| {label} | {figure} |", flush=True)
