"""Bundles a study's finished runs, and draws its plot: `python scripts/ship_study.py FOLDER`."""

import shutil
import sys
from pathlib import Path

from data.bundled import STUDY
from training.runs.comparison import compare_runs
from training.runs.folder import EVALUATION, METRICS, Run, encode_metrics, find_runs
from training.runs.metrics import COLUMNS
from triforce_cli.report.plots import curves_plot

if __name__ == "__main__":
    runs = [run for run in find_runs([Path(sys.argv[1])]) if run.finished]
    if not runs:
        sys.exit(f"There are no trained and evaluated runs in {sys.argv[1]}.")
    shutil.rmtree(STUDY, ignore_errors=True)
    for run in runs:
        shipped, metrics = Run(STUDY / run.folder.name, run.settings), run.metrics()
        shipped.write_settings()
        shipped.write({METRICS: encode_metrics({name: metrics[name] for name in COLUMNS})})
        shipped.write({EVALUATION: (run.folder / EVALUATION).read_bytes()})
    largest = max(compare_runs(runs), key=lambda comparison: len(comparison.variants))
    curves_plot(largest.variants).savefig(Path(__file__).parents[1] / "docs" / "study.png", dpi=100)
