"""Prints the tables of docs/benchmarks.md: `python benchmarks/run.py [NAME ...]`, on a quiet machine."""

import importlib
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

BENCHMARKS = {
    "engine": "The engine",
    "rescore": "Rescoring",
    "scale": "Scale",
    "commands": "Commands",
    "api": "The Python API",
    "learning": "Training",
}


def measure(name: str) -> list[tuple[str, str]]:
    return list(importlib.import_module(name).measure())


if __name__ == "__main__":
    for benchmark in sys.argv[1:] or BENCHMARKS:
        print(f"## {BENCHMARKS[benchmark]}\n\n| what | figure |\n|---|---|")
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            for label, figure in fresh_process.submit(measure, benchmark).result():
                print(f"| {label} | {figure} |")
        print(flush=True)
