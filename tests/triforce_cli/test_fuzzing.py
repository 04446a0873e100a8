"""Damaged files of each kind, through the commands: they give a result or an InputError, and nothing else.

`FUZZ_EXAMPLES=2000 NUMBA_BOUNDSCHECK=1 XDG_CACHE_HOME=$(mktemp -d)` searches harder, and checks compiled indexing too.
"""

import json
import os
import shutil
from collections import Counter
from contextlib import chdir, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from data.batches import concatenate_rows
from data.documents import toml_value
from data.errors import InputError
from data.format import INFO_KEY, schema_with, to_arrow
from data.rows import Ragged
from replay.env.environment import trace_info
from replay.env.policies import guide
from replay.env.recording import play
from replay.zelda.ram.inventory import MOST_OF_ITEM, SELECTABLE
from replay.zelda.tasks.scenario import load_scenario
from rewards.schemes import FOLDER
from triforce_cli.app import app

RUN = Path(__file__).parents[1] / "training" / "run-v1"
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 15))
fuzz = settings(
    max_examples=EXAMPLES, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

NUMBERS = [-(2**63), -1, 0, 1, 2, 3, 9, 16, 0x73, 0x77, 240, 255, 256, 2**31, 2**63 - 1, 0.001, 0.5, 1e-320, 1e308]
WORDS = ["", "sword", "bombs", "item", "north", "keep", "combat", "flat", "zelda", "\0", "\x1b[2J", "[/b]", "$_{$"]
KEYS = ["hearts", "health", "lane", "cave", "level", "room", "legs", "random_leg", "enter_from", "selected", "amount"]
VALUES = st.recursive(
    st.booleans() | st.sampled_from(NUMBERS) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS + WORDS), inner, max_size=2),
    max_leaves=2,
)


@pytest.fixture
def attempt():
    """Runs commands on some files. Each must now and then accept them, or the search got no further than the door."""
    accepted = Counter()

    def run(files, *commands):
        with TemporaryDirectory() as folder, chdir(folder):
            files()
            for command in commands:
                accepted[command] += 0
                with suppress(InputError):
                    assert CliRunner().invoke(app, command.split(), catch_exceptions=False).exit_code in (0, 1)
                    accepted[command] += 1

    yield run
    assert all(accepted.values()), accepted


def tables_in(plain):
    yield plain
    for value in plain.values() if isinstance(plain, dict) else plain:
        if isinstance(value, dict | list) and value:
            yield from tables_in(value)


def damaged(plain, data):
    """A copy with an entry dropped, replaced or added."""
    plain = json.loads(json.dumps(plain))
    random = Random(data.draw(st.integers()))  # Hypothesis would favour the first entries
    table = random.choice([plain, random.choice(list(tables_in(plain)))])
    key = random.choice([*table, random.choice(KEYS)] if isinstance(table, dict) else range(len(table)))
    if random.randrange(6):
        table[key] = random.choice([random.choice(NUMBERS), random.choice(WORDS), data.draw(VALUES)])
    else:
        with suppress(KeyError):
            del table[key]
    return plain


@fuzz
@given(st.data())
def test_a_scheme_with_stray_bytes(attempt, data):
    text = bytearray(data.draw(st.sampled_from(sorted(FOLDER.glob("*.toml")))).read_bytes())
    start = data.draw(st.integers(0, len(text)))
    text[start : start + data.draw(st.integers(0, 9))] = data.draw(st.text('[]{}=."\n#-9e\\é', max_size=3)).encode()
    attempt(lambda: Path("mine.toml").write_bytes(text), "rescore samples/doors.parquet --scheme mine.toml --json")


def far_fetched_scenario(random):
    """Every entry is in its range, but it starts anywhere, with anything."""

    def kit():
        items = {item: random.randint(0, MOST_OF_ITEM[item]) for item in random.sample(list(MOST_OF_ITEM), 9)}
        return {"hearts": random.randint(1, 16), "items": items, "selected": random.choice(list(SELECTABLE))}

    level, room = random.randrange(2), random.choice([random.randrange(0x80), 0x77, 0x73])
    route = [
        {"level": level, "room": each, "lane": random.randint(0, 240), "objectives": ["enemies"] * random.randrange(3)}
        for each in (room, room ^ random.choice([1, 16]), room)[: random.randint(1, 3)]
    ]
    entry = {"enter_from": random.choice(["north", "south", "east", "west"]), "lane": random.randint(0, 240)}
    return {"start": kit() | entry | {"random_leg": True}, "every_step": kit(), "goal": {"legs": 1}, "route": route}


@fuzz
@given(st.integers(), st.data())
@pytest.mark.slow
def test_a_far_fetched_scenario(attempt, game, seed, data):
    plain = far_fetched_scenario(Random(seed))
    plain = damaged(plain, data) if seed % 3 == 1 else plain

    def files():
        Path("game.nes").write_bytes(game.rom)
        Path("mine.toml").write_text("".join(f"{key} = {toml_value(value)}\n" for key, value in plain.items()))

    attempt(
        files,
        "record --scenario mine.toml --rom game.nes --episodes 2 --mistakes 0.5 --seed 1",
        "audit traces --scheme flat",
    )


@pytest.fixture(scope="module")
def recording(practice):
    scenario = load_scenario("dungeon1-rooms", practice)
    rows = concatenate_rows(list(play(practice, scenario, guide(), seed=1, episodes=3)))
    return rows, trace_info(practice, scenario, "guide", 1)


READERS = ["rescore t", "report t --json", "audit t --scheme hybrid", "inspect t", "inspect t --step 1"]


@fuzz
@given(st.data())
@pytest.mark.slow
def test_a_trace_with_a_column_of_noise(attempt, recording, data):
    rows, info = recording
    name = data.draw(st.sampled_from([name for name in rows._fields if name != "ending"]))
    random, column = np.random.default_rng(data.draw(st.integers(0, 999))), getattr(rows, name)
    if isinstance(column, Ragged):
        noise = Ragged(np.arange(len(rows.step) + 1) * 3, random.integers(256, size=3 * len(rows.step), dtype=np.uint8))
    else:
        noise = random.integers(256, size=column.nbytes, dtype=np.uint8).view(column.dtype).reshape(column.shape)
        noise = noise[(rows.step == 0).cumsum()] if name == "episode" else noise
    batch = to_arrow(rows._replace(**{name: noise}), schema_with(info))

    def files():
        with pq.ParquetWriter("t", batch.schema) as writer:
            writer.write(batch)

    attempt(files, *READERS, "export t --out t.bk2")


@fuzz
@given(st.data())
@pytest.mark.slow
def test_a_trace_with_wrong_metadata(attempt, recording, data):
    rows, info = recording
    schema = schema_with(info)
    metadata = schema.metadata | {INFO_KEY: json.dumps(damaged(json.loads(schema.metadata[INFO_KEY]), data))}

    def files():
        with pq.ParquetWriter("t", schema.with_metadata(metadata)) as writer:
            writer.write(to_arrow(rows))

    attempt(files, *READERS, "export t --out t.bk2")


@fuzz
@given(st.data())
@pytest.mark.slow
def test_a_run_with_a_wrong_setting(attempt, data):
    plain = damaged(json.loads((RUN / "settings.json").read_text()), data)

    def files():
        shutil.copytree(RUN, "runs/intact")
        shutil.copytree(RUN, "runs/run")
        Path("runs/run/settings.json").write_text(json.dumps(plain))

    playing = "record --policy runs/run --steps 5 --workers 1"
    attempt(files, "report runs samples/doors.parquet", playing, "train --resume runs/run --steps 20481 --workers 1")
