import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("triforce_cli", "training", "rewards", "replay", "data")


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    source = tmp_path / "source"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    (wheel,) = (source / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


@pytest.mark.slow
def test_the_main_job_runs_beside_a_users_own_modules_of_the_same_names(triforce, tmp_path):
    for name in "data/__init__.py", "rewards.py", "replay.py", "training.py":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    triforce("record", "--scenario", "sword", "--episodes", 1, "--engine", "retro")
    assert "practice" in triforce("rescore", "--scheme", "pbrs").stdout
    triforce("train", "--scenario", "sword", "--steps", 1, "--seeds", 2)
    assert "steps in 8 episodes" in triforce("rescore", "runs").stdout
    report = triforce("report").stdout
    assert "Runs of sword (practice)" in report


def test_output_can_be_cut_short_and_needs_no_colour_or_unicode(tmp_path):
    command = f"'{Path(sys.executable).with_name('triforce')}' report | head -n 3"
    environment = {**os.environ, "NO_COLOR": "1", "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    )
    assert "Three studies" in done.stdout
    assert "Error" not in done.stderr and "\x1b" not in done.stdout


def test_a_script_plays_beside_folders_that_are_named_as_the_packages(tmp_path):
    for package in PACKAGES:
        (tmp_path / package).mkdir()
    script = "import gymnasium; print(gymnasium.make('training:Triforce-v0', scenario='sword').reset()[0].shape)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "(179,)\n"


@pytest.mark.parametrize("command", ["record --engine retro", "train --engine retro", "import play.fm2"])
def test_what_needs_stable_retro_says_so_without_it(tmp_path, practice, command):
    checksum = hashlib.md5(practice.body).hexdigest()
    (tmp_path / "play.fm2").write_text(f"version 3\nromChecksum 0x{checksum}\n|0|........|||\n")
    script = "import sys; sys.modules['stable_retro'] = None; from triforce_cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *command.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and "pip install stable-retro" in done.stderr
    assert not (tmp_path / "runs").exists()
