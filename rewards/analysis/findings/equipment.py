"""The claims about items."""

import numpy as np

from replay.transitions import Weapon
from replay.zelda.ram.state import ITEMS, LEVEL_SHIFT
from rewards.analysis.findings.finding import FEWEST_STEPS, Evidence, Groups, Result, finding, listed, too_little
from rewards.analysis.survey import Batch
from rewards.scoring.scheme import Scheme

_BOMBS_IN_A_DROP = 4


def _add_pickups(batch: Batch, groups: Groups, rows: np.ndarray) -> None:
    gained = batch.steps.take(rows).change > 0
    for item in np.flatnonzero(gained.any(axis=0)):
        raw, kept = batch.paid_on(rows[gained[:, item]], f"reward-gained-{ITEMS[item]}")
        groups.add(ITEMS[item], raw, (raw > 0) & (kept == 0), kept < raw)


def _pickups(batch: Batch, groups: Groups) -> None:
    _add_pickups(batch, groups, np.flatnonzero(batch.steps.inventory_changed))


@finding("All items are worth the same, rupees aside", _pickups)
def items_alike(evidence: Evidence) -> Result:
    items = {item: group for item, group in evidence.groups.items() if item != "rupees"}
    if len(items) < FEWEST_STEPS:
        return too_little(f"{FEWEST_STEPS} kinds of item", evidence.steps)
    scheme = evidence.totals.scheme
    worth = {item: group.means[0] for item, group in items.items()}
    if scheme.settings.items == "potential":  # which pays no pickup
        worth = {item: _amount(scheme, item) for item in items}
    tiers: dict[float, list[str]] = {}
    for item in sorted(items, key=lambda item: -worth[item]):
        tiers.setdefault(worth[item], []).append(f"{item} ×{items[item].steps:,}")
    figure = "; ".join(f"{paid:g}: {listed(names, 8)}" for paid, names in tiers.items())
    values = {"paid": worth, "unseen": [item for item in ITEMS if item not in evidence.groups]}
    return Result(figure, evidence.steps, len(tiers) == 1, values)


def _amount(scheme: Scheme, item: str) -> float:
    return float(scheme.settings.terms.get(f"reward-gained-{item}", {}).get("amount", 0))


def _early_pickups(batch: Batch, groups: Groups) -> None:
    steps = batch.steps.take(np.flatnonzero(batch.steps.inventory_changed))
    level = np.maximum(steps.level, steps.place_before >> LEVEL_SHIFT)  # any Triforce carries Link to the overworld
    gained = (steps.change > 0)[(level <= 1) & (steps.held_before("triforce") == 0)]
    for item in np.flatnonzero(gained.any(axis=0)):
        groups.add_sums(ITEMS[item], int(gained[:, item].sum()))


@finding("13 of 23 items never turn up by dungeon 1", _early_pickups, is_fault=False)
def items_unseen(evidence: Evidence) -> Result:
    if evidence.group("triforce").steps < FEWEST_STEPS:
        return too_little(f"{FEWEST_STEPS} episodes that finish dungeon 1", evidence.steps)
    unseen = [item for item in ITEMS if item not in evidence.groups]
    figure = f"{len(unseen)} of {len(ITEMS)} were never picked up by then"
    return Result(figure, evidence.steps, len(unseen) == 13, {"unseen": unseen})


def _changes(batch: Batch, item: str) -> tuple[np.ndarray, np.ndarray]:
    """The steps on which Link's count of an item changed, and by how much."""
    rows = np.flatnonzero(batch.steps.inventory_changed)
    change = batch.steps.take(rows).gained(item)
    return rows[change != 0], change[change != 0]


def _keys(batch: Batch, groups: Groups) -> None:
    rows, change = _changes(batch, "keys")
    groups.add("used", batch.paid("reward-used-key")[rows[change < 0]])


@finding("Using a key earns nothing", _keys)
def key_unpaid(evidence: Evidence) -> Result:
    if evidence.steps < FEWEST_STEPS:
        return too_little("keys being used", evidence.steps)
    (paid,) = evidence.groups["used"].means
    return Result(f"{paid:+z.2f} a key", evidence.steps, paid <= 0, {"paid": paid})


def _painful_pickups(batch: Batch, groups: Groups) -> None:
    _add_pickups(batch, groups, np.flatnonzero(batch.steps.inventory_changed & batch.steps.hurt))


@finding("Damage erases pickups", _painful_pickups)
def pickups_erased(evidence: Evidence) -> Result:
    if evidence.steps < FEWEST_STEPS:
        return too_little("pickups with damage", evidence.steps)
    erased = {item: round(group.steps * group.means[1]) for item, group in evidence.groups.items() if group.means[1]}
    figure = listed(f"{item} ×{count:,}" for item, count in erased.items()) or "none"
    is_cut = any(group.means[2] for group in evidence.groups.values())
    if is_cut and not erased:
        figure += ", but they are discounted"
    return Result(f"erased: {figure}", evidence.steps, bool(erased), {"erased": erased}, lingers=is_cut)


def _rupees(batch: Batch, groups: Groups) -> None:
    rows, change = _changes(batch, "rupees")
    groups.add(change[change > 0], batch.paid("reward-gained-rupees")[rows[change > 0]])


@finding("Amounts are ignored", _rupees)
def amounts_ignored(evidence: Evidence) -> Result:
    paid = {gain: group.means[0] for gain, group in evidence.well_seen().items()}
    if len(paid) < 2:
        return too_little("rupees in two amounts", evidence.steps)
    if evidence.totals.scheme.settings.items == "potential" and _amount(evidence.totals.scheme, "rupees"):
        return Result("each rupee adds to a potential", evidence.steps, False, {"paid": paid})
    figure = f"by rupees gained: {listed(f'{reward:+z.2f} for {gain}' for gain, reward in paid.items())}"
    return Result(figure, evidence.steps, len(set(paid.values())) == 1, {"paid": paid})


def _bombs(batch: Batch, groups: Groups) -> None:
    rows, change = _changes(batch, "bombs")
    groups.add("pickup", batch.paid("reward-gained-bombs")[rows[change > 0]])
    groups.add("use", batch.paid("penalty-bomb-miss")[rows[change < 0]])
    rows = np.flatnonzero(batch.steps.hit)
    groups.add("hit", batch.paid("reward-bomb-hit")[rows[batch.steps.take(rows).hits[:, Weapon.BOMB.value] == 1]])


@finding("The bomb ledger is inconsistent", _bombs)
def bomb_ledger(evidence: Evidence) -> Result:
    if len(evidence.well_seen()) < 3:
        return too_little("bombs picked up, used and hitting", evidence.steps)
    pickup, use, hit = (evidence.groups[key].means[0] for key in ("pickup", "use", "hit"))
    one, drop = ([pickup + count * (use + hit), pickup + count * use] for count in (1, _BOMBS_IN_A_DROP))
    figure = "pickup and use, hit or wasted: {:+z.2f} or {:+z.2f} for one bomb, {:+z.2f} or {:+z.2f} for a drop of four"
    # It is consistent if wasting never gains, and a drop well spent gains whenever a wasted one loses.
    inconsistent = one[1] > 0 or drop[1] < 0 >= drop[0]
    return Result(figure.format(*one, *drop), evidence.steps, inconsistent, {"one": one, "drop": drop})
