"""Scheme files, overrides and users' own terms."""

import json
import pickle
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data.errors import InputError
from replay import Tracker, Transitions
from rewards import Scheme, TermFile, load_scheme, load_schemes, term
from rewards.schemes import BUILT_IN_SCHEMES
from rewards.schemes.text import as_toml, differences, flatten
from rewards.terms.catalogue import BUILT_IN


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def steps(sample_rows):
    return Tracker().advance(sample_rows)


def saved(text, name="mine.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_a_file_changes_only_what_it_lists():
    saved('extends = "scaled"\n[terms]\nreward-move-closer = 0.04\npenalty-lost-health = -0.5', "lab/base.toml")
    mine = saved('extends = "base.toml"\n[terms]\npenalty-move-danger = 0\nreward-hit.per = "kill"', "lab/mine.toml")
    assert differences(load_scheme("scaled"), load_scheme(mine)) == {
        "penalty-lost-health": (-0.25, -0.5),
        "reward-move-closer": (0.05, 0.04),
        "penalty-move-danger": (-0.5, 0),
        "reward-hit.per": ("step", "kill"),
    }


def test_without_extends_only_the_listed_terms_count():
    scheme = load_scheme(saved("[terms]\nreward-hit = 3"))
    scores = scheme.score(Transitions.from_facts([{"hits": {"sword": 1}, "damage": 1}]))
    assert (scheme.name, list(scores.terms), scores.total[0]) == ("mine", ["reward-hit"], 3)
    assert scores.raw["penalty-lost-health"].tolist() == [0]
    with pytest.raises(KeyError, match="reward-hit"):
        scores.raw["reward-hits"]


def test_a_scheme_with_no_terms_pays_nothing(steps):
    scores = load_scheme("sparse", {"reward-win": 0}).score(steps)
    assert scores.heads.shape == (len(steps), 1)
    assert not scores.total.any()


@pytest.mark.parametrize("name", BUILT_IN_SCHEMES)
def test_a_scheme_printed_stored_or_sent_scores_the_same(name, steps):
    scheme = load_scheme(name)
    stored = json.loads(json.dumps(scheme.to_plain()))
    for copy in (
        load_scheme(saved(as_toml(scheme))),
        Scheme(name, stored),
        pickle.loads(pickle.dumps(scheme)),
    ):
        assert differences(scheme, copy) == {}
        assert np.array_equal(copy.score(steps).heads, scheme.score(steps).heads)


@pytest.mark.parametrize("name", [*BUILT_IN_SCHEMES, "every term"])
def test_a_step_scored_alone_is_paid_to_the_bit_as_in_a_batch(name, steps):
    amounts = {each: -0.3 if each.startswith("penalty") else 0.7 for each in BUILT_IN}
    scheme = Scheme(name, {"terms": amounts, "items": "potential"}) if name == "every term" else load_scheme(name)
    whole, random = scheme.score(steps), np.random.default_rng(0)
    paying = [random.permutation(np.flatnonzero(paid))[:40] for paid in whole.matrix]
    rows = random.permutation(np.concatenate([*paying, steps.ending.nonzero()[0]]))
    alone = [scheme.score(steps.take(row)) for row in rows[:, None]]
    for part in "matrix", "total", "potential":
        assert np.array_equal(np.hstack([getattr(each, part) for each in alone]), getattr(whole, part)[..., rows])


def test_schemes_of_one_name_stay_apart():
    files = [saved('extends = "flat"', name) for name in ("a/mine.toml", "b/mine.toml", "flat.toml", "other.toml")]
    assert [scheme.name for scheme in load_schemes(["flat", *files, "flat"])] == ["flat", *files[:3], "other"]
    changed = load_scheme("flat", {"reward-hit": 9})
    first, second = load_schemes(["flat", changed])
    assert (first.name, second.name, changed.name) == ("flat", "flat-2", "flat")
    assert second.to_plain() == changed.to_plain()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[terms]\nreward-hti = 1", "at terms: unknown term 'reward-hti'. Did you mean 'reward-hit'?"),
        ("[terms]\nreward_hit = 1", "Did you mean 'reward-hit'?"),
        ("[term]\nreward-hit = 1", "unknown key 'term'. Did you mean 'terms'?"),
        ('extend = "flat"', "Did you mean 'extends'?"),
        ("normalize = true", "Did you mean 'normalise'?"),
        ("reward-hit = 1", "Put it under [terms]"),
        ("[terms]\ngamma = 0.9", "Move it above"),
        ('extends = "flta"', "at extends: 'flta' is neither a built-in scheme nor a file. Did you mean 'flat'?"),
        ('extends = ["flat"]', "at extends"),
        ("[terms]\nreward-hit = nan", "at terms.reward-hit: nan is not allowed"),
        ("[terms]\nreward-hit = 1e300", "at terms.reward-hit: the amount is over the limit"),
        ("[terms]\nreward-hit = true", "at terms.reward-hit.amount: Expected `float`, got `bool`"),
        ('[terms]\nreward-hit = "0.5"', "Expected `float`, got `str`"),
        ("[terms]\nreward-hit = { amount = 1, pre = 'kill' }", "unknown key 'pre'. Did you mean 'per'?"),
        ("[terms]\nreward-hit = { amount = 1, per = 'kills' }", "Did you mean 'kill'?"),
        ("[terms]\nreward-hit = { per = 'kill' }", "Give it an `amount`"),
        ("[terms]\nreward-gained-health = { amount = 1, urgency = 1e308 }", "at terms.reward-gained-health.urgency"),
        ("gamma = 1.5", "at gamma: Expected `float` <= 1"),
        ("clamp = [1, -1]", "at clamp[0]"),
        ("clamp = true", "clamp = [LOW, HIGH]"),
        ("[damage]\nrule = 'strpi'", "at damage.rule: unknown choice 'strpi'. Did you mean 'strip'?"),
        ("[damage]\nprotect = ['equipement']", "at damage.protect: unknown category 'equipement'"),
        ("[heads]\na = ['combat']\nb = ['combat']", "'combat' is listed twice"),
        ("version = 3\nnew = 1", "scheme format 3"),
        ("# nothing", "is empty"),
    ],
)
def test_a_mistake_gets_the_file_the_place_and_the_cure(text, message):
    with pytest.raises(InputError, match=f"mine.toml.*{re.escape(message)}"):
        load_scheme(saved(text))


def test_a_penalty_that_pays_is_pointed_out(caplog):
    caplog.set_level("INFO", "triforce")
    load_schemes(BUILT_IN_SCHEMES)
    assert caplog.messages == []
    load_scheme("flat", {"penalty-move-danger": 0.5})
    assert "was -0.5 meant?" in caplog.text


def test_a_cycle_of_extends_is_named():
    saved('extends = "./a.toml"', "b.toml")
    with pytest.raises(InputError, match=r"cycle: a.toml -> b.toml -> a.toml"):
        load_scheme(saved('extends = "b.toml"', "a.toml"))


def test_overrides_take_dotted_keys():
    overrides = {"gamma": 0.9, "damage.rule": "strip", "reward-hit": 1, "terms.reward-hit.per": "kill", "heads": False}
    changed = differences(load_scheme("hybrid"), load_scheme("hybrid", overrides))
    assert {key.split(".")[0] for key in changed} == {"gamma", "damage", "reward-hit", "heads"}
    with pytest.raises(InputError, match="Did you mean 'gamma'"):
        load_scheme("flat", {"gama": 0.9})


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.sampled_from(["kill", "keep", "combat", "potential", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["amount", "rule", "x"]), inner),
    max_leaves=3,
)
HYBRID = load_scheme("hybrid")
KEYS = [key for key in flatten(HYBRID) if "." in key or "-" not in key] + ["terms", "damage", "heads", "reward-hit"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(KEYS), st.sampled_from(["", ".x"]), VALUES)
def test_any_setting_is_refused_or_gives_finite_rewards(steps, key, suffix, value):
    with suppress(InputError):
        scheme = HYBRID.with_overrides({key + suffix: value})
        assert np.isfinite(scheme.score(steps.take(np.arange(0, len(steps), 9))).heads).all()


OWN_TERMS = '''
from __future__ import annotations
from replay import Transitions
from rewards import term

@term("combat", amount=0.5)
def reward_far_east(steps: Transitions, beyond: int = 200):
    """Link is in the east."""
    return steps.after(0x70) > beyond

@term(potential=True)
def shaping_height(steps):
    return -steps.before(0x84), -steps.after(0x84)
'''


def test_a_custom_term_counts_by_its_own_amount_or_where_it_is_listed(steps):
    files = [saved(OWN_TERMS, "own terms.py")]
    everywhere = load_scheme("sparse", term_files=files)
    assert everywhere.term_names == ("reward-win", "reward-far-east")
    assert np.array_equal(everywhere.score(steps).terms["reward-far-east"], 0.5 * (steps.x > 200))

    listed = saved('extends = "hybrid"\n[terms]\nreward-far-east.beyond = 9\nshaping-height = 0.01')
    scheme = load_scheme(listed, term_files=files)
    scores = scheme.score(steps)
    assert np.array_equal(scores.terms["reward-far-east"], 0.5 * (steps.x > 9))
    assert scheme.heads[-1] == "other"
    assert np.allclose(scores.heads[:, -1], 0.01 * (steps.y_before - 0.99 * steps.y * ~steps.terminated))


def test_a_stored_scheme_holds_no_code_and_a_sent_one_carries_it(steps):
    scheme = load_scheme("flat", term_files=[saved(OWN_TERMS, "own.py")])
    Path("own.py").unlink()
    assert "import" not in json.dumps(scheme.to_plain())
    with pytest.raises(InputError, match="--terms"):
        Scheme("run", scheme.to_plain())
    sent = Scheme("run", scheme.to_plain(), scheme.custom)
    assert np.array_equal(sent.score(steps).total, scheme.score(steps).total)


def test_a_term_can_be_given_as_a_function(steps):
    @term(amount=-1, when=lambda steps: steps.hurt)
    def penalty_hearts(steps):
        return steps.damage

    scores = load_scheme("sparse", term_files=[penalty_hearts]).score(steps)
    assert np.array_equal(scores.categories["custom"], -steps.damage)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def mine(steps): return steps.hurt", "has no terms"),
        ("@term(amount=1)\ndef mine(steps) return 1", "SyntaxError"),
        ("import nowhere", "line 2: ModuleNotFoundError"),
        ("@term(amount=1)\ndef mine(steps):\n    return steps.helth", "line 4: .*Did you mean 'health'"),
        ("@term(amount=1)\ndef mine(steps): return 1", r"mine must return an array of shape \(\d+,\), not \(\)"),
        ("@term(amount=1)\ndef mine(steps): return steps.nearest_enemy", "huge on step 1 of episode 0"),
        ("@term(amount=1)\ndef mine(steps): steps.damage[:] = 0", "read-only"),
        ("@term(amount=1)\ndef mine(steps, size): return steps.hurt", "need defaults"),
        ("@term(amount=1, when=lambda steps: steps.hrut)\ndef mine(steps): return steps.x", "Did you mean 'hurt'"),
        ("@term(amount=1)\ndef reward_hit(steps): return steps.hurt", "'reward-hit' is taken"),
    ],
)
def test_a_mistake_in_a_custom_term_is_the_users_to_read(source, message, steps):
    with pytest.raises(InputError, match=f"own.py.*{message}"):
        load_scheme("flat", term_files=[TermFile("own.py", f"from rewards import term\n{source}")]).score(steps)
