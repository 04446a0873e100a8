import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data import writer as writer_module
from data.batches import concatenate_rows, slice_rows, take_rows
from data.errors import InputError
from data.format import INFO_KEY, VERSION_KEY, parts_folder, to_arrow
from data.reader import find_traces, open_trace
from data.rows import Ending
from data.writer import TraceWriter


def read(path, **options):
    return concatenate_rows(list(open_trace(path).rows(**options)))


def assert_same(rows, expected):
    assert to_arrow(rows).equals(to_arrow(expected))


@pytest.fixture(scope="module")
def rows(sample_rows):
    """Three whole episodes."""
    return take_rows(sample_rows, sample_rows.episode < 3)


@pytest.fixture
def info(sample_traces):
    return sample_traces[0].info


@pytest.fixture
def saved_again(rows, write_trace, tmp_path):
    def save(change, **options):
        pq.write_table(change(pq.read_table(write_trace(rows))), tmp_path / "again.parquet", **options)
        return tmp_path / "again.parquet"

    return save


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, values)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.binary(max_size=4), min_size=1, max_size=12), st.data())
def test_rows_are_cut_and_joined_like_lists(ragged, sample_rows, strings, data):
    def listed(rows):
        return [bytes(rows.buttons.values[start:stop]) for start, stop in pairwise(rows.buttons.offsets)]

    rows = slice_rows(sample_rows, 5, 5 + len(strings))._replace(buttons=ragged(strings))
    cut = data.draw(st.integers(0, len(strings)))
    picks = data.draw(st.lists(st.integers(0, len(strings) - 1)))
    turned = concatenate_rows([slice_rows(rows, cut), slice_rows(rows, 0, cut)])
    assert listed(turned) == strings[cut:] + strings[:cut]
    assert listed(take_rows(turned, np.array(picks, int))) == [listed(turned)[pick] for pick in picks]


def test_rows_written_in_any_pieces_read_back_whole_and_small(sample_rows, info, tmp_path):
    cuts = [0, 0, *np.sort(np.random.default_rng(0).integers(len(sample_rows.step), size=40)), None]
    with TraceWriter(tmp_path / "é [1] *" / "a b.parquet", info) as writer:
        for start, stop in pairwise(cuts):
            writer.write(slice_rows(sample_rows, start, stop))
    assert list(writer.path.parent.iterdir()) == [writer.path]
    assert [trace.info for trace in find_traces([writer.path.parent])] == [info]
    assert_same(read(writer.path, batch_rows=777), sample_rows)
    assert_same(open_trace(writer.path).episode(7), take_rows(sample_rows, sample_rows.episode == 7))
    assert writer.path.stat().st_size < 200 * len(sample_rows.step)


def test_a_slow_recording_is_as_small(rows, info, tmp_path, monkeypatch):
    monkeypatch.setattr(writer_module, "PART_SECONDS", 0)
    with TraceWriter(tmp_path / "slow.parquet", info) as writer:
        for start in range(0, 600, 10):
            writer.write(slice_rows(rows, start, start + 10))
    assert writer.path.stat().st_size < 200 * 600


def test_format_1_still_opens():
    trace = open_trace(Path(__file__).with_name("trace-v1.parquet"))
    rows = read(trace.path)
    assert (trace.info.game, trace.info.scenario_name, trace.info.seed) == ("practice", "sword", 1)
    assert trace.episodes.number.tolist() == [0, 1]
    assert rows.ending[trace.episodes.bounds[1:] - 1].tolist() == [Ending.WIN, Ending.WIN]
    stored = pq.read_table(trace.path).combine_chunks().to_batches()[0]
    assert to_arrow(rows).select(stored.schema.names).equals(stored)
    assert (rows.origin == rows.episode).all() and not rows.found.any() and trace.info.guidance == "hints"


def test_a_name_that_is_taken_is_never_reused(rows, info, write_trace, tmp_path):
    path = write_trace(rows)
    content = path.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        TraceWriter(path, info)
    with TraceWriter(path, info, numbered=True) as second, TraceWriter(path, info, numbered=True) as third:
        with pytest.raises(InputError, match="already exists"):
            TraceWriter(second.path, info)
        third.write(rows)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["trace-3.parquet", "trace.parquet"]
    assert path.read_bytes() == content


RECORDER = """
import resource, signal, sys, time
import data.writer
from data.batches import slice_rows
from data.reader import open_trace
signal.signal(signal.SIGINT, signal.default_int_handler)
data.writer.PART_SECONDS = 0.01
data.writer.GROUP_ROWS = 500
trace = open_trace(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]),) * 2)
with data.writer.TraceWriter(sys.argv[2], trace.info) as writer:
    for rows in trace.rows(batch_rows=50):
        writer.write(rows)
        time.sleep(0.005)
    time.sleep(60)
"""


@pytest.mark.parametrize("fault", ["SIGINT", "SIGKILL", "full disk"])
def test_an_interrupted_recording_reads_as_far_as_it_got(fault, sample_rows, write_trace, tmp_path):
    out = tmp_path / "traces" / "cut.parquet"
    room = 100_000 if fault == "full disk" else 10**9
    command = [sys.executable, "-c", RECORDER, write_trace(sample_rows), out, str(room)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        if fault != "full disk":
            while len(list(parts_folder(out).glob("*.parquet"))) < 5 and recorder.poll() is None:
                time.sleep(0.01)
            recorder.send_signal(getattr(signal, fault))
        errors = recorder.communicate(timeout=30)[1]
    assert ("reads as a trace" in errors) == (fault == "full disk"), errors
    assert (out.exists(), parts_folder(out).exists()) == (fault == "SIGINT", fault != "SIGINT")

    (trace,) = find_traces([out.parent])
    assert find_traces([out])[0].path == trace.path
    expected = concatenate_rows([slice_rows(sample_rows, 0, trace.row_count)])
    expected.ending[-1] = expected.ending[-1] or Ending.STOPPED
    assert trace.row_count >= 250
    assert_same(read(trace.path), expected)


def test_parts_beside_their_joined_file_do_not_count_twice(rows, write_trace, tmp_path):
    write_trace(rows, "a.parquet")
    write_trace(rows, "a.parquet.parts/00000000.parquet")
    assert [trace.path.name for trace in find_traces([tmp_path])] == ["a.parquet"]


def test_traces_are_found_in_runs_in_the_current_folder_and_among_the_samples(rows, write_trace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = [trace.name for trace in find_traces()]
    assert samples == [trace.name for trace in find_traces(samples)] == [t.name for t in find_traces(["samples"])]
    assert len(samples) > 5
    write_trace(rows, "traces/mine.parquet")
    write_trace(rows, "run/traces/early.parquet")
    Path("run/settings.json").write_text("{}")
    pq.write_table(pa.table({"steps": [1]}), "run/metrics.parquet")
    assert [trace.name for trace in find_traces()] == ["traces/mine.parquet"]
    assert [trace.name for trace in find_traces(["run", "run"])] == ["run/traces/early.parquet"]
    Path("empty").mkdir()
    for source, message in ("empty", "no traces"), ("nowhere.parquet", "There is no nowhere"):
        with pytest.raises(InputError, match=message):
            find_traces([source])


def test_a_file_counts_once_however_it_is_reached_but_its_copy_counts_too(rows, write_trace, tmp_path):
    path = write_trace(rows, "traces/a.parquet")
    (tmp_path / "link.parquet").symlink_to(path)
    (tmp_path / "hard.parquet").hardlink_to(path)
    (tmp_path / "copy.parquet").write_bytes(path.read_bytes())
    found = find_traces([path.parent, tmp_path, path.parent / ".." / "traces" / "a.parquet"])
    assert [trace.path.name for trace in found] == ["a.parquet", "copy.parquet"]


@pytest.mark.parametrize("batch_rows", [500, 10_000])
def test_a_win_without_its_last_row_is_cut_off_with_one_warning(sample_traces, write_trace, caplog, batch_rows):
    won = next(trace for trace in sample_traces if trace.info.policy == "guide").episode(0)
    assert read(write_trace(won, "whole.parquet")).ending[-1] == Ending.WIN and not caplog.text
    path = write_trace(won)
    pq.write_table(pq.read_table(path).slice(0, len(won.step) - 1), path)
    trace = open_trace(path)
    for _ in range(2):
        assert concatenate_rows(list(trace.rows(batch_rows=batch_rows))).ending[-1] == Ending.STOPPED
    (record,) = caplog.records
    assert record.levelname == "WARNING" and f"episode 0 stops at step {won.step[-2]} with no ending" in record.message


def test_many_unfinished_traces_give_few_warnings(rows, write_trace, caplog):
    for trace in find_traces([write_trace(slice_rows(rows, 0, 5), f"{number}.parquet") for number in range(6)]):
        list(trace.rows())
    assert len(caplog.records) == 4 and "More traces" in caplog.records[-1].message


def as_other_programs_save_it(table):
    types = {"ram": pa.large_binary(), "walk": pa.binary(), "buttons": pa.binary_view(), "step": pa.int64()}
    for name, kind in types.items():
        table = with_column(table, name, table[name].cast(kind))
    table = with_column(table, "ending", table["ending"].dictionary_encode())
    return table.select(table.column_names[::-1]).append_column("extra", table["step"]).replace_schema_metadata()


@pytest.mark.parametrize("group_rows", [7, 10**6])
@pytest.mark.parametrize("change", [lambda table: table, as_other_programs_save_it])
def test_a_trace_saved_again_holds_the_same_rows(change, group_rows, rows, saved_again):
    assert_same(read(saved_again(change, row_group_size=group_rows)), rows)


def test_whole_episodes_may_be_dropped_or_reordered(rows, saved_again):
    path = saved_again(lambda table: pa.concat_tables(table.filter(pc.field("episode") == n) for n in (2, 0)))
    assert_same(read(path), concatenate_rows([take_rows(rows, rows.episode == n) for n in (2, 0)]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.filter(pc.field("step") != 9), "episode 0 has step 10 where step 9 should be"),
        (lambda table: table.filter(pc.field("step") > 0), "has step 1 where step 0 should be"),
        (lambda table: table.filter(pc.field("step") < 9), "at step 8, episode 0 stops with no ending"),
        (lambda table: table.sort_by("step"), "out of order"),
        (lambda table: table.drop_columns(["distance", "writes"]), "lacks the trace columns writes, distance"),
        (lambda table: pa.table({"price": [1]}), "Parquet, but not a trace"),
        (lambda table: table.replace_schema_metadata({VERSION_KEY: "4"}), "trace format 4"),
        (lambda table: table.replace_schema_metadata({INFO_KEY: "{"}), "damaged"),
        (lambda table: with_column(table, "ram", table["buttons"]), "`ram` column should hold"),
        (lambda table: with_column(table, "leg", pa.nulls(len(table), pa.int16())), "`leg` column has missing values"),
        (lambda table: with_column(table, "action", pa.repeat(53, len(table))), "`action` column should hold -1 to"),
        (lambda table: with_column(table, "objective", pa.repeat(12, len(table))), "`objective` column should hold 0"),
        (lambda table: with_column(table, "writes", table["doors"].cast(pa.binary())), "three bytes"),
        (lambda table: with_column(table, "truncated", pc.equal(table["step"], 3)), "goes on"),
        (lambda table: with_column(table, "ending", pa.repeat("lost", len(table))), "damaged"),
    ],
)
def test_a_trace_that_would_score_wrongly_is_named(change, message, saved_again):
    with pytest.raises(InputError, match=f"again.parquet.*{message}"):
        read(saved_again(change))


def test_a_cut_or_corrupted_file_is_named(rows, write_trace):
    path = write_trace(slice_rows(rows, 0, 200))
    whole = path.read_bytes()
    for length in 0, 3, len(whole) // 2, len(whole) - 1:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut off"):
            read(path)
    ram = pq.read_metadata(pa.BufferReader(whole)).row_group(0).column(3)
    for position in np.random.default_rng(0).integers(100, ram.total_compressed_size, 20) + ram.data_page_offset:
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        with pytest.raises(InputError, match="damaged"):
            read(path)


def test_only_an_episode_that_fits_is_opened_whole(sample_traces, monkeypatch):
    trace = sample_traces[0]
    lengths = [len(rows.step) - 1 for rows in trace.whole_episodes()]
    assert lengths == (np.diff(trace.episodes.bounds) - 1).tolist()
    monkeypatch.setattr("data.reader.MOST_WHOLE_STEPS", min(lengths))
    assert trace.episode(np.argmin(lengths)).step[-1] == min(lengths)
    for too_long in lambda: trace.episode(np.argmax(lengths)), lambda: next(trace.whole_episodes()):
        with pytest.raises(InputError, match=f"has {max(lengths):,} steps, over the limit"):
            too_long()
