"""The claims about damage and healing."""

import numpy as np

from replay.zelda.ram.state import ITEMS
from rewards.analysis.findings.finding import FEWEST_STEPS, Evidence, Groups, Result, alike, finding, listed, too_little
from rewards.analysis.survey import Batch

_HIT_TERMS = ("reward-hit", "reward-beam-hit", "reward-bomb-hit")
_GUARDED_TERMS = (
    *("reward-move-closer", "penalty-move-away", "penalty-move-lateral", "penalty-off-wavefront"),
    *("penalty-wall-collision", "penalty-move-danger", "reward-move-safety"),
)


def _blows(batch: Batch, groups: Groups) -> None:
    steps = batch.steps
    rows = np.flatnonzero(steps.hurt)
    rows = rows[(steps.healing[rows] == 0) & (steps.take(rows).gained("heart-container") <= 0)]
    groups.add(np.round(steps.damage[rows] * 8) / 8, batch.paid("penalty-lost-health")[rows])


@finding("The penalty ignores the size of a hit", _blows)
def size_ignored(evidence: Evidence) -> Result:
    sizes = {size: group for size, group in evidence.well_seen().items() if size}
    if len(sizes) < 2:
        return too_little("blows of two sizes", evidence.steps)
    rates = {size: group.means[0] / (2 * size) for size, group in sizes.items()}
    parts = [f"{rates[size]:z.2f} at {size:g} ({group.steps / evidence.steps:.0%})" for size, group in sizes.items()]
    holds = alike((group.means[0] for group in sizes.values()), within=0.1)
    figure = f"per half heart, by hearts lost: {listed(parts, 5)}"
    return Result(figure, evidence.steps, holds, {"per_half_heart": rates})


def _trades(batch: Batch, groups: Groups) -> None:
    rows = np.flatnonzero(batch.steps.hurt)
    hurt = batch.steps.take(rows)
    # 0 for plain damage, 1 where Link dealt no more hit points than he lost half hearts, and 2 where he dealt more.
    kind = hurt.hit * (1 + (hurt.hit_points.sum(axis=1) > 2 * hurt.damage))
    reward, without_hits = batch.scores.clamped[rows], batch.reward_without(batch.paid(*_HIT_TERMS, raw=False))[rows]
    groups.add(kind, reward, reward - without_hits)


@finding("A trade looks like plain damage", _trades)
def trade_unseen(evidence: Evidence) -> Result:
    names = {0: "plain damage", 1: "dealing no more than taken", 2: "dealing more"}
    trades = [group for kind, group in evidence.groups.items() if kind]
    count = sum(group.steps for group in trades)
    if min(count, evidence.group(0).steps) < FEWEST_STEPS:
        return too_little("trades and plain damage", count)
    nets = {names[kind]: group.means[0] for kind, group in evidence.groups.items()}
    figure = listed(f"{name} {net:+z.2f}" for name, net in nets.items())
    return Result(figure, count, not any(group.means[1] for group in trades), {"net": nets})


@finding("Stripping teaches cowardice")
def cowardice(evidence: Evidence) -> Result:
    """Traces cannot tell. Where there are runs, their verdict takes this one's place."""
    return too_little("runs that differ only in the damage rule, three seeds or more of each", 0)


@finding("One hit cancels 15 steps of progress", _blows)
def hit_cancels_progress(evidence: Evidence) -> Result:
    terms = dict(zip(evidence.totals.scheme.term_names, evidence.totals.terms, strict=True))
    closer = terms.get("reward-move-closer")
    if evidence.steps < FEWEST_STEPS or (closer is not None and not closer["fired"]):
        return too_little("damage, and steps along a route", evidence.steps)
    penalty = sum(group.steps * group.means[0] for group in evidence.groups.values()) / evidence.steps
    if closer is None:
        return Result(f"a hit costs {-penalty:z.2f}; a step closer has no reward of its own", evidence.steps, False)
    steps = round(float(-penalty * closer["fired"] / closer["raw"]), 6)
    figure = f"a hit costs {-penalty:z.2f}, or {steps:z.1f} steps"
    return Result(figure, evidence.steps, abs(steps - 15) <= 1.5, {"steps": steps}, lingers=steps > 15)


def _heals(batch: Batch, groups: Groups) -> None:
    rows = np.flatnonzero(batch.steps.healing)
    healed = batch.steps.take(rows)
    need, plain = np.where(healed.health_ratio_before <= 0.5, "low", "high"), healed.gained("heart-container") <= 0
    groups.add(need[plain], batch.paid("reward-gained-health")[rows[plain]])


@finding("Healing ignores need", _heals)
def need_ignored(evidence: Evidence) -> Result:
    if len(evidence.well_seen()) < 2:
        return too_little("heals at low and at high health", evidence.steps)
    low, high = (evidence.groups[key].means[0] for key in ("low", "high"))
    figure = f"{low:+z.2f} at half health or less, {high:+z.2f} above"
    return Result(
        figure, evidence.steps, alike((low, high), within=0.05), {"low": low, "high": high}, lingers=low < high
    )


def _guarded(batch: Batch, groups: Groups) -> None:
    rows = np.flatnonzero(batch.steps.hurt)
    doubled = batch.paid(*_GUARDED_TERMS)[rows] != 0
    groups.add("hurt", doubled)


@finding("The guards prevent double penalties", _guarded, is_fault=False)
def guards_work(evidence: Evidence) -> Result:
    if evidence.steps < FEWEST_STEPS:
        return too_little("damage", evidence.steps)
    doubled = round(evidence.steps * evidence.groups["hurt"].means[0])
    figure = f"{doubled:,} damage steps have a danger or distance term"
    return Result(figure, evidence.steps, doubled == 0, {"doubled": doubled})


def _overrides(batch: Batch, groups: Groups) -> None:
    """What was paid for the very things that the scenario had just written, where no drop explains it."""
    steps = batch.steps
    rows = np.flatnonzero(steps.overridden)
    written = steps.take(rows)
    healed = written.health_before > batch.previous("health", steps.health, rows)
    given = written.inventory - written.change > batch.previous("inventory", steps.inventory, rows)
    given &= written.step[:, None] > 1
    paid = batch.paid("reward-gained-health")[rows] * healed
    for item in np.flatnonzero(given.any(axis=0)):
        paid += batch.paid(f"reward-gained-{ITEMS[item]}")[rows] * given[:, item]
    groups.add("overridden", paid * ~written.picked_up)


@finding("Overrides never score", _overrides, is_fault=False)
def overrides_unpaid(evidence: Evidence) -> Result:
    if evidence.steps < FEWEST_STEPS:
        return too_little("a scenario with `every_step`", evidence.steps)
    paid = evidence.steps * evidence.groups["overridden"].means[0]
    return Result(f"{paid:z.2f} paid for what the scenario wrote", evidence.steps, paid == 0, {"paid": paid})
