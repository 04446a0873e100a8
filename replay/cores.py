"""How many cores there are to work on, and how work is shared among them."""

import os
from itertools import pairwise


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_out(numbers: range, workers: int) -> list[range]:
    """Consecutive shares of nearly equal size, none of them empty."""
    shares = min(workers, len(numbers))
    return [
        numbers[first:stop] for first, stop in pairwise(len(numbers) * each // shares for each in range(shares + 1))
    ]
