"""What it takes to learn a long route: attention, several scenarios at once, practice, advice and careful plans."""

import json
from dataclasses import astuple

import numpy as np
import pytest
from msgspec.structs import replace

from data.batches import concatenate_rows
from data.errors import InputError
from replay.env.environment import Environment
from replay.env.policies import guide
from replay.env.recording import play
from replay.env.surveying import open_scenario
from replay.env.warp import TRAINING_SEEDS
from replay.transitions import Tracker, Transitions
from replay.zelda.actions import Objective, Tool, menu_action
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import place_name
from replay.zelda.tasks.guide import advice
from replay.zelda.tasks.scenario import Goal, Kit, Scenario, Start, load_scenario
from rewards import load_scheme
from training.agent import Trained
from training.demonstrations import states_on
from training.episodes import EpisodeLedger, count_endings
from training.experiments.plan import create_run, plan_run
from training.experiments.transfer import hand_down
from training.observation import Observer
from training.observation.groups import OBJECT_KINDS
from training.ppo.practice import Practice
from training.ppo.rollout import Collector
from training.ppo.trainer import train
from training.runs.comparison import compare_runs
from training.runs.identity import run_content
from training.runs.job import Job
from training.runs.settings import Demonstration

LEARNER = {"attention": "16", "hidden": "[32, 32]", "optimiser": "muon", "practice": "1", "advice": "0.1"}
LEARNER |= {"consoles": "16", "rollout": "16", "turns": "2", "minibatch": "256", "learning_rate": "0.01"}
OTHERS = ("overworld", "dungeon1")


def planned(game, steps, also=OTHERS, **options):
    others = [load_scenario(name, game) for name in also]
    return plan_run(game, load_scenario("sword", game), load_scheme("tuned"), LEARNER, steps, also=others, **options)


def from_text(tmp_path, game, text):
    (tmp_path / "mine.toml").write_text(text)
    return open_scenario(tmp_path / "mine.toml", game)


def test_attention_learns_beside_other_scenarios_whatever_the_workers_and_hands_down(practice, tmp_path):
    runs = [create_run(planned(practice, 15_000), tmp_path / name) for name in "ab"]
    for workers, run in enumerate(runs, start=1):
        list(train(Job(run, practice, workers=workers, device="cpu")))
    assert len({(run.folder / "policy.safetensors").read_bytes() for run in runs}) == 1
    assert runs[0].evaluation().wins >= 180 and runs[0].metrics()["steps"][0] == (16 + 2 * 32) * 16
    (variant,), metrics = compare_runs(runs[:1])[0].variants, runs[0].metrics()
    last_tenth = [[metrics[f"also/{name}/{count}"][-2:].sum() for count in ("episodes", "wins")] for name in OTHERS]
    assert [astuple(each) for each in variant.also] == sorted(zip(OTHERS, *zip(*last_tenth, strict=True), strict=True))

    source = Trained.find(runs[0].folder)
    heir = create_run(planned(practice, 1, (), source=source, guidance="rewards"), tmp_path / "heir")
    hand_down(source, heir, heads=3)
    old, new = source.weights(), Trained(heir, heir.folder / "checkpoints/step-000000000.safetensors").weights()
    assert (new["encoder"] == old["encoder"]).all() and "signposts" not in new and not new["values"].any()


def test_a_triforce_is_won_in_its_room_and_not_where_it_carries_link(game):
    scenario, scheme = load_scenario("dungeon1", game), load_scheme("tuned")
    rows = concatenate_rows(list(play(game, scenario, guide(), seed=0, episodes=6, workers=1)))
    steps = Tracker().advance(rows)
    endings = count_endings(EpisodeLedger(scheme, 1).add(steps, scheme.score(steps)))
    assert {place for cause, place in endings if cause == "win"} == {place_name(scenario.route[-1].place)}


def test_runs_differ_by_what_else_they_learn_and_not_by_its_order(practice):
    lists = ["overworld", "dungeon1"], ["dungeon1", "overworld"], ["overworld"]
    first, second, third = (run_content(planned(practice, 1, also)) for also in lists)
    assert first == second != third
    with pytest.raises(InputError, match="Two scenarios"):
        planned(practice, 1, ["dungeon1", "dungeon1"])


def test_practice_is_cut_off_after_its_stages_and_comes_back_from_actions_alone(practice):
    scheme, curriculum, agent = load_scheme("tuned"), Practice(0.75, 0, 8), Trained.find("pretrained").agent()
    scenario = load_scenario("overworld", practice)
    with Environment(practice, scenario, 8, starts=curriculum.start_of) as environment:
        collector, harvests = Collector(environment.shards[0], scheme, saves=True, practice=1), []
        for _ in range(8):
            harvests.append(collector.collect(agent, scheme, 64))
            curriculum.learn(harvests[-1].milestones)
    rows = concatenate_rows([harvest.rows for harvest in harvests])
    forks = np.unique(rows.episode[rows.episode != rows.origin])
    assert len(forks) > 10 and (forks % 8 < 6).all()
    assert {np.ptp(rows.leg[rows.episode == fork].clip(max=len(scenario.route) - 1)) for fork in forks} <= {0, 1}

    again, stored = Practice(0.75, 0, 8), curriculum.as_arrays()
    with Environment(practice, scenario) as spare:
        again.restore(stored, lambda trail, wanted: states_on(trail, wanted, spare, scheme)[0])
    legs = {int(start.state.status["leg"]) for episode in range(999) if (start := again.start_of(episode))}
    assert legs == set(rows.leg[rows.ending == 0].tolist()) and len(legs) > 2 and stored["actions"].size


def test_a_thousand_starts_differ_and_training_has_none_of_them(practice):
    scenario = replace(load_scenario("sword", practice), start=Start(power_on=True, distinct=True))

    def waits(seed, episodes):
        with Environment(practice, scenario, seed=seed) as environment:
            for episode in range(episodes):
                environment.shards[0].begin(0, episode)
            return set(np.diff(environment.shards[0].take_rows().buttons.offsets).tolist())

    unseen = waits(3, 1000)
    assert len(unseen) == 1000 and max(unseen) < min(waits(TRAINING_SEEDS + 3, 50))


def test_long_episodes_wait_their_turn_and_come_out_the_same(practice):
    scenario = Scenario(goal=Goal(level=9), max_steps=1500, stuck_steps=1500, every_step=Kit(hearts=3))
    together = concatenate_rows(list(play(practice, scenario, guide(1), seed=1, episodes=3, workers=1)))
    with Environment(practice, scenario, seed=1) as environment:
        environment.shards[0].play(guide(1), 4500)
        in_turn = environment.shards[0].take_rows()
    assert len(together.step) == 4503 and np.array_equal(together.ram, in_turn.ram)
    assert np.array_equal(together.buttons.values, in_turn.buttons.values)


@pytest.mark.parametrize(("rupees", "bombs"), [(19, 0), (20, 4)])
def test_a_spare_ware_is_bought_only_with_spare_rupees(zelda, tmp_path, rupees, bombs):
    start = f"room = 0x44, enter_from = 'south', lane = 128, hearts = 16, items.rupees = {rupees}"
    scenario = from_text(tmp_path, zelda, f"start = {{ {start} }}\nmilestones = ['spare bombs', 'room 0x54']")
    rows = concatenate_rows(list(play(zelda, scenario, guide(), seed=0, episodes=1)))
    assert rows.leg[-1] == len(scenario.route) and rows.ram[:, at.BOMBS].max() == bombs


def test_after_a_wasted_flame_the_way_leads_out_and_back(zelda, tmp_path):
    start = "room = 0x5D, enter_from = 'west', lane = 117, hearts = 16, items.candle = 1"
    scenario = from_text(tmp_path, zelda, f"start = {{ {start} }}\nmilestones = ['level 8 room 0x7E']")
    with Environment(zelda, scenario) as environment:
        (shard,) = environment.shards
        shard.restart()
        while not (shard.status["objective"][0] == Objective.USE and shard.status["distance"][0] == 0):
            shard.play(guide(), 1)
        aimed = advice(shard.engine.memory, shard.views)
        shard.step(np.int8([menu_action(Tool.CANDLE, 0)]))
        assert aimed[0] >= 0 and shard.engine.memory[0, at.CANDLE_USED]
        shard.take_rows()
        while not shard.status["ending"][0]:
            shard.play(guide(), 1)
        ram = shard.take_rows().ram
    assert 0x5D in ram[:, at.ROOM] and ram[-1, at.LEVEL] == 8


def test_every_head_of_a_gleeok_is_seen(zelda):
    scenario = Scenario(goal=Goal(level=9), start=Start(level=8, room=0x3C, enter_from="south", hearts=16))
    observer = Observer(["objects"], "none")
    with Environment(zelda, scenario) as environment:
        environment.shards[0].play(lambda shard: np.int8([16]), 20)
        kinds = observer(environment.shards[0]).reshape(8, -1)[:, 0] * OBJECT_KINDS
    assert kinds.tolist().count(0x45) == 4


def test_a_search_of_the_quest_takes_the_quick_route(zelda):
    assert (
        load_scenario("first-quest", zelda, for_search=True).milestones
        == load_scenario("quick-quest", zelda).milestones
    )


@pytest.mark.parametrize("scenario", ["first-triforce", "dungeon7"])
def test_the_pretrained_policy_wins(triforce, zelda_rom, scenario):
    options = f"--rom={zelda_rom}", f"--scenario={scenario}", "--episodes=8", "--seed=1", "--json"
    assert json.loads(triforce("record", "--policy=pretrained", *options).stdout)["wins"] >= 7


def test_practice_is_refused_where_it_would_do_nothing(practice):
    with pytest.raises(InputError, match="Give one of them"):
        planned(practice, 1, starts=Demonstration(0, 0, b"0"))
    with pytest.raises(InputError, match="needs a curriculum"):
        plan_run(practice, load_scenario("sword", practice), load_scheme("tuned"), LEARNER | {"curriculum": "0"}, 1)


def test_showing_the_letter_is_no_pickup():
    before, after = np.zeros((2, 2, 2048), np.uint8)
    before[:, at.LETTER], after[:, at.LETTER] = (0, 1), (1, 2)
    before[:, at.MODE] = after[:, at.MODE] = 5
    assert Transitions.from_ram(before, after, "MOVE", "N").gained("letter").tolist() == [1, 0]
