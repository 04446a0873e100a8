"""The learner's parts, against values worked out another way."""

from collections import Counter

import msgspec
import numpy as np
import pytest
import torch

from data.batches import split_episodes
from data.rows import Ending
from replay.env.environment import Environment
from replay.transitions import Tracker
from replay.zelda.actions import choices
from replay.zelda.tasks.scenario import load_scenario
from rewards import load_scheme
from training.agent import Agent, sample
from training.layers import Attention, Perceptron
from training.observation import Observer, usual_groups
from training.observation.groups import feature_names
from training.ppo.advantages import ReturnNormaliser, coming_blows, estimate_advantages
from training.ppo.curriculum import Curriculum, Milestone
from training.ppo.network import Network
from training.ppo.rollout import Collector

OBSERVER = Observer(usual_groups("hints", menu=False), "hints")
OUTLOOK = Observer(usual_groups("hints", menu=True, attention=True), "hints")
PERCEPTRON, ATTENTION = Perceptron(OBSERVER.size, (37, 20), 16, 3), Attention(OUTLOOK.groups, 20, (37, 20), 52, 3)


def shaken(design):
    network = Network(design, seed=0)
    network.quickest = torch.float32
    with torch.no_grad():
        for weight in network.weights.values():
            weight += 0.1 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(1))
    return network


def playing(network, observer, actions):
    weights = {name: weight.detach().numpy() for name, weight in network.weights.items()}
    return Agent(network.design, weights, observer, actions)


@pytest.fixture(scope="module")
def policy():
    return playing(shaken(PERCEPTRON), OBSERVER, range(16))


@pytest.mark.parametrize(("design", "observer"), [(PERCEPTRON, OBSERVER), (ATTENTION, OUTLOOK)])
def test_play_computes_what_torch_trains_whatever_the_batch(design, observer):
    random, network = np.random.default_rng(0), shaken(design)
    policy = playing(network, observer, choices(menu=design is ATTENTION))
    observations = (random.integers(128, size=(51, observer.size)) * (random.random((51, observer.size)) < 0.4)) / 128
    observations = observations.astype("f")
    observations[3] = 0
    together = np.hstack(policy.evaluate(observations))
    np.testing.assert_allclose(together, torch.hstack(network(torch.from_numpy(observations))[:2]).detach(), atol=1e-4)
    np.testing.assert_array_equal(together, np.vstack([np.hstack(policy.evaluate(row[None])) for row in observations]))


def test_attention_turns_with_the_room_and_ignores_the_order_of_objects():
    random, policy = np.random.default_rng(0), playing(shaken(ATTENTION), OUTLOOK, choices(menu=True))
    parts = {name: random.integers(128, size=len(feature_names((name,)))).astype("f") / 128 for name in OUTLOOK.groups}
    sides, order = [2, 3, 1, 0], random.permutation(8)
    turned = parts | {name: parts[name].reshape(4, -1)[sides].ravel() for name in ("surroundings", "signposts")}
    turned["objects"] = parts["objects"].reshape(8, -1)[order].ravel()
    turned["sightings"] = parts["sightings"].reshape(4, 8, -1)[sides][:, order].ravel()
    logits, values = policy.evaluate(np.array([np.concatenate(list(each.values())) for each in (parts, turned)]))
    assert np.ptp(logits[0].reshape(-1, 4), axis=1).min() > 1e-3
    np.testing.assert_allclose(logits[1].reshape(-1, 4), logits[0].reshape(-1, 4)[:, sides], atol=1e-4)
    np.testing.assert_allclose(values[1], values[0], atol=1e-4)


def test_a_blow_is_laid_on_the_steps_before_it_in_its_own_episode():
    hurt, ended = np.bool_([0, 0, 0, 1, 0, 0, 1])[:, None], np.bool_([0, 0, 0, 0, 0, 1, 0])[:, None]
    np.testing.assert_allclose(coming_blows(hurt, ended).ravel(), [0.343, 0.49, 0.7, 1, 0, 0, 1], rtol=1e-6)


def test_actions_follow_the_softmax_of_those_allowed():
    logits, allowed = np.zeros(16, np.float32), np.isin(range(16), [2, 5])
    logits[[0, 5, 15]] = 1000, np.log(3), 1000
    draws = [sample(logits, allowed, luck) for luck in np.linspace(0, 1 - 2**-53, 1000)]
    actions, log_probabilities = np.transpose(draws)
    assert Counter(actions.tolist()) == {2: 250, 5: 750}
    np.testing.assert_allclose(np.exp(log_probabilities), np.where(actions == 2, 0.25, 0.75), rtol=1e-6)


def test_advantages_stop_at_endings_and_bootstrap_only_from_what_they_are_given():
    rewards, values, next_values = (
        np.float32(row).reshape(4, 1, 1) for row in ([1, 2, 3, 4], [5, 6, 7, 8], [6, 0, 10, 2])
    )
    ended = np.array([[False], [True], [True], [False]])  # a death, then a truncation
    advantages = estimate_advantages(rewards, values, next_values, ended, gamma=0.5, gae_lambda=0.5)
    assert advantages.ravel().tolist() == [(1 + 3 - 5) + 0.25 * (2 - 6), 2 - 6, 3 + 5 - 7, 4 + 1 - 8]


def test_normalising_divides_every_head_by_the_deviation_of_the_return():
    rewards = np.float32([[1, 0], [1, 1], [0, 4], [2, 0]]).reshape(4, 1, 2)
    ended = np.array([[False], [True], [False], [False]])
    normalised = ReturnNormaliser(1, gamma=0.5)(rewards, ended)
    np.testing.assert_allclose(normalised, rewards / np.std([1, 2.5, 4, 4]), rtol=1e-6)
    assert not ReturnNormaliser(1, gamma=0.5)(0 * rewards, ended).any()


def test_the_curriculum_keeps_its_share_and_favours_where_the_agent_fails():
    curriculum = Curriculum(0.4, seed=0)
    assert curriculum.start_of(0) is None
    curriculum.learn(Milestone(0, 0, leg - 1, False, next_stage=leg, state=leg) for leg in (1, 2))
    curriculum.learn(Milestone(time, 0, leg, failed=leg == 2) for time in range(200) for leg in (1, 2))
    starts = Counter(0 if (start := curriculum.start_of(episode)) is None else start.state for episode in range(1000))
    assert starts[0] == pytest.approx(600, abs=50)
    assert starts[2] > 10 * starts[1] > 0

    as_it_stood, before = curriculum.as_it_stands(), [*map(curriculum.start_of, range(50))]
    curriculum.learn(Milestone(0, 0, 1, False, next_stage=stage, state=9) for stage in [2, 3] * 40)
    assert [*map(as_it_stood, range(50))] == before != [*map(curriculum.start_of, range(50))]


def test_training_gets_the_rewards_of_rescoring_and_bootstraps_at_a_time_limit(practice, policy):
    scenario = msgspec.structs.replace(load_scenario("dungeon1", practice), max_steps=12)
    scheme = load_scheme("hybrid", {"reward-rare-tile": 0.1})
    with Environment(practice, scenario, 3) as environment:
        (shard,) = environment.shards
        rollout, rows, _, finished, _ = Collector(shard, scheme, saves=False).collect(policy, scheme, 30)
        numbers, paid = rows.episode[rows.step > 0].reshape(30, 3), {}
        for episode in split_episodes(rows):
            rescored = paid[episode.episode[0]] = scheme.score(Tracker().advance(episode))
            np.testing.assert_array_equal(rollout.rewards[numbers == episode.episode[0]], rescored.heads.astype("f"))
        assert rollout.rewards.any() and len(finished) == 6
        for each in finished:
            np.testing.assert_allclose(each.sums[-len(scheme.paid) :], paid[each.number].matrix.sum(axis=1))

        shard.begin(0, 0)
        for action in rollout.choices[:12, 0]:
            shard.step(np.int8([action, -1, -1]))
        assert shard.status["ending"][0] == Ending.TIME_LIMIT
        last = OBSERVER(shard)
    np.testing.assert_array_equal(rollout.next_values[11, 0], policy.evaluate(last)[1][0])
    assert (rollout.next_values[11, 0] != rollout.values[12, 0]).all()


def test_a_rollout_that_was_begun_early_changes_weights_there_and_is_otherwise_whole(practice, policy):
    scheme, newer = load_scheme("hybrid"), playing(Network(PERCEPTRON, 5), OBSERVER, range(16))

    def rollout(early, rest):
        with Environment(practice, load_scenario("dungeon1", practice), 4) as environment:
            collector = Collector(environment.shards[0], scheme, saves=False)
            list(collector.play(policy, 20, until=early))
            return collector.collect(rest, scheme, 20).rollout

    whole, split, mixed = rollout(0, policy), rollout(5, policy), rollout(5, newer)
    for ours, theirs in zip(whole, split, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(mixed.log_probabilities[:5], whole.log_probabilities[:5])
    np.testing.assert_array_equal(mixed.values[5], newer.evaluate(whole.observations[5])[1])


def test_nothing_is_bootstrapped_after_a_true_ending(practice, policy):
    scheme = load_scheme("hybrid")
    with Environment(practice, load_scenario("dungeon1-rooms", practice), 8) as environment:
        rollout, rows, *_ = Collector(environment.shards[0], scheme, saves=False).collect(policy, scheme, 300)
    terminated = rows.terminated[rows.step > 0].reshape(rollout.ended.shape)
    assert terminated.any() and not rollout.next_values[terminated].any()
    assert rollout.next_values[~terminated].all()


def test_with_no_route_the_curriculum_draws_on_what_link_has_found(practice, policy):
    scheme, curriculum = load_scheme("hybrid"), Curriculum(0.5, seed=0)
    scenario = load_scenario("overworld", practice)
    with Environment(practice, scenario, 16, guidance="none", starts=curriculum.start_of) as environment:
        collector = Collector(environment.shards[0], scheme, saves=True)
        curriculum.learn(collector.collect(policy, scheme, 240).milestones)
        harvest = collector.collect(policy, scheme, 300)
    forked = harvest.rows.episode != harvest.rows.origin
    assert forked.any() and harvest.rows.found[forked].min() >= 1
    assert not {each.number for each in harvest.finished} & {*harvest.rows.episode[forked]}
