"""The claims about the scheme as a whole."""

from dataclasses import replace

import numpy as np

from rewards.analysis.findings.finding import FEWEST_STEPS, Evidence, Groups, Result, finding, listed, too_little
from rewards.analysis.rescoring import RULES
from rewards.analysis.shaping import telescoping_errors
from rewards.analysis.survey import Batch
from rewards.scoring.scores import Indices

_FEWEST_FOR_A_SHARE = 200
_NOTABLE_SHARE = 0.005  # of all steps
_DISTANCE_TERMS = ("reward-move-closer", "penalty-move-away", "shaping-potential")
_PATCHES = (
    *("penalty-wall-collision", "penalty-move-lateral", "penalty-off-wavefront"),
    *("penalty-stuck-tile", "penalty-attack-no-enemies", "penalty-attack-miss"),
)


def _overall(evidence: Evidence, figure: str, holds: bool, **values: object) -> Result:
    """A result that rests on every step."""
    steps = evidence.rescoring.steps
    return Result(figure, steps, bool(holds) if steps >= _FEWEST_FOR_A_SHARE else None, values)


def _unused(evidence: Evidence) -> list[str]:
    names, fired = evidence.totals.scheme.term_names, evidence.totals.terms["fired"]
    return [name for name, count in zip(names, fired, strict=True) if not count]


@finding("There are 56 signals: 37 rewards and 19 penalties", is_fault=False)
def many_signals(evidence: Evidence) -> Result:
    paid = evidence.totals.scheme.paid
    rewards = sum(each.amount > 0 for each in paid)
    penalties = len(paid) - rewards
    figure = f"{len(paid)} ({rewards} +, {penalties} -)"
    return _overall(evidence, figure, (rewards, penalties) == (37, 19), signals=len(paid), unused=_unused(evidence))


@finding("The signals are on an uneven scale")
def uneven_scale(evidence: Evidence) -> Result:
    sizes = [abs(each.amount) for each in evidence.totals.scheme.paid if each.amount] or [0.0]
    least, most = min(sizes), max(sizes)
    return _overall(evidence, f"amounts of {least:g} to {most:g}", most >= 10 * least > 0, amounts=[least, most])


@finding("Some signals are never used")
def unused_signals(evidence: Evidence) -> Result:
    unused = _unused(evidence)
    figure = f"{len(unused)} of {len(evidence.totals.scheme.paid)} never fire"
    return _overall(evidence, figure, bool(unused), unused=unused)


def _steps_back(batch: Batch) -> Indices:
    """The second of a step closer and straight back, or the reverse, while the objective stays where it is."""
    steps = batch.steps
    change = steps.distance - steps.distance_before
    walked = steps.is_move & steps.same_room & ~steps.hurt & (steps.distance == steps.held_distance)
    change = change * (walked & steps.has_distances & (steps.distance_before >= 0))
    origin = steps.x_before << 8 | steps.y_before
    rows = np.flatnonzero((change != 0) & (steps.step > 1) & (steps.ending == 0))
    back = batch.previous("origin", origin, rows) == (steps.x[rows] << 8 | steps.y[rows])
    return rows[back & (batch.previous("change", change, rows) == -change[rows])]


def _round_trips(batch: Batch, groups: Groups) -> None:
    rows, paid = batch.for_all_schemes(_steps_back), batch.paid(*_DISTANCE_TERMS)
    groups.add("trip", batch.previous("distance pay", paid, rows) + paid[rows])
    if batch.scores.scheme.is_potential.any():
        groups.add("error", np.abs(telescoping_errors(batch)))


@finding("Pacing nets -0.01 a round trip, and 0 under PBRS", _round_trips, is_fault=False)
def pacing(evidence: Evidence) -> Result:
    trips, scheme = evidence.group("trip"), evidence.totals.scheme
    if trips.steps < FEWEST_STEPS:
        return too_little("steps there and back", trips.steps)
    (net,) = trips.means
    figure, values = f"{net:+z.3f} from the distance terms", {"net": net}
    is_shaped = "shaping-potential" in scheme.term_names
    if is_shaped:
        values["telescoping_error"] = error = evidence.groups["error"].steps * evidence.groups["error"].means[0]
        figure += f" (0 only at γ = 1); telescoping error {error:.2g}"
    return Result(figure, trips.steps, abs(net - (0 if is_shaped else -0.01)) < 0.001, values)


def _damage(batch: Batch, groups: Groups) -> None:
    groups.add("hurt", batch.steps.damage[batch.steps.hurt])


@finding("Stripping destroys signal", _damage)
def stripping(evidence: Evidence) -> Result:
    if evidence.steps < FEWEST_STEPS:
        return too_little("damage", evidence.steps)
    terms, names = evidence.totals.terms, evidence.totals.scheme.term_names
    lost = np.round(terms["raw"] - terms["sum"], 6)
    erased = {names[index]: float(lost[index]) for index in np.argsort(-lost, kind="stable") if lost[index] > 0}
    if not erased:
        return Result("nothing erased", evidence.steps, False, {"erased": erased})
    share = lost.sum() / terms["raw"].clip(min=0)[~evidence.totals.scheme.is_potential].sum()
    parts = listed(f"{name.removeprefix('reward-')} {amount:,.2f}" for name, amount in erased.items())
    shown = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    return Result(f"{shown} of positive reward erased: {parts}", evidence.steps, True, {"erased": erased})


@finding("The clamp loses information")
def clamp(evidence: Evidence) -> Result:
    above, below = (evidence.totals.rules[RULES.index(side)] for side in ("clamp_above", "clamp_below"))
    share = float(above["steps"] + below["steps"]) / max(evidence.rescoring.steps, 1)
    sides = (
        f"{side['steps']:,} {name} by {abs(side['change']):,.1f}" for name, side in [("down", above), ("up", below)]
    )
    figure = f"{share:.2%} of steps clamped" + f": {listed(sides)}" * (share > 0)
    return _overall(evidence, figure, share >= _NOTABLE_SHARE, above=int(above["steps"]), below=int(below["steps"]))


def _pile_ups(batch: Batch, groups: Groups) -> None:
    """Of the clamped steps, those that penalties took below the floor together, as none of them would have alone."""
    scores, (rows, terms, _, values) = batch.scores, batch.scores.payments
    change = scores.clamped - scores.unclamped
    if not change.any():
        return
    piled_up = change > 0
    past_the_floor = (values < scores.clamped[rows]) & ~scores.scheme.is_potential[terms]
    piled_up[rows[past_the_floor]] = False
    groups.add("clamped", piled_up[np.abs(change) > 1e-12])


@finding("The clamp mostly swallows piled-up penalties", _pile_ups)
def clamp_pile_ups(evidence: Evidence) -> Result:
    piled_up = round(sum(group.steps * group.means[0] for group in evidence.groups.values()))
    if 0 < evidence.steps < FEWEST_STEPS:
        return too_little(f"{FEWEST_STEPS} clamped steps", evidence.steps)
    holds = 2 * piled_up > evidence.steps
    figure = f"{piled_up:,} of {evidence.steps:,} clamped steps" if evidence.steps else "no step is clamped"
    return _overall(evidence, figure, holds, piled_up=piled_up)


@finding("Six penalties only patch exploits")
def patches(evidence: Evidence) -> Result:
    scheme = evidence.totals.scheme
    penalties = evidence.totals.terms["raw"].clip(max=0) * ~scheme.is_potential
    share = float(penalties[np.isin(scheme.term_names, _PATCHES)].sum() / (penalties.sum() or 1))
    paid = [name.removeprefix("penalty-") for name in _PATCHES if name in scheme.term_names]
    figure = f"{len(paid)} of them, {share:z.1%} of all penalty: {', '.join(paid)}" if paid else "none of them is paid"
    is_heavy = share >= 0.25
    result = _overall(evidence, figure, is_heavy and len(paid) == len(_PATCHES), share=round(share, 9), paid=len(paid))
    return replace(result, lingers=is_heavy or len(paid) == len(_PATCHES))


def _categories(batch: Batch, groups: Groups) -> None:
    scheme, (rows, terms, _, paid) = batch.scores.scheme, batch.scores.payments
    head_of = dict(zip(scheme.category_index.tolist(), scheme.head_index.tolist(), strict=True))
    up, down = np.zeros((2, len(scheme.heads), len(batch.steps)), np.bool_)
    cells, shape = scheme.category_index[terms] * len(batch.steps) + rows, (len(scheme.categories), len(batch.steps))
    sums = np.bincount(cells, paid * ~scheme.is_potential[terms], shape[0] * shape[1]).reshape(shape)
    for index, (category, values) in enumerate(zip(scheme.categories, sums, strict=True)):
        up[head_of[index]] |= values > 1e-9
        down[head_of[index]] |= values < -1e-9
        groups.add_sums(f"of {category}", len(values), values.sum(), np.einsum("i,i", values, values))
    groups.add("opposed", (up & down).any(axis=0))


@finding("One scalar mixes unrelated signals", _categories)
def one_scalar(evidence: Evidence) -> Result:
    scheme, groups = evidence.totals.scheme, evidence.groups
    if not groups:
        return too_little("steps", 0)
    variances = {name: groups[f"of {name}"].means[1] - groups[f"of {name}"].means[0] ** 2 for name in scheme.categories}
    (opposed,) = groups["opposed"].means
    shares = sorted(variances.items(), key=lambda each: -each[1])
    parts = listed((f"{name} {variance / (sum(variances.values()) or 1):.0%}" for name, variance in shares), 3)
    figure = f"categories in one value head pull opposite ways on {opposed:.2%} of steps; variance: {parts}"
    result = _overall(evidence, figure, opposed >= _NOTABLE_SHARE, opposed=opposed, variances=variances)
    return replace(result, lingers=len(scheme.heads) == 1 and len(scheme.categories) > 1)


def _spread(batch: Batch, groups: Groups) -> None:
    groups.add("reward", batch.scores.total, batch.scores.total**2)


@finding("Rewards are not normalised", _spread)
def unnormalised(evidence: Evidence) -> Result:
    scheme, returns = evidence.totals.scheme, evidence.totals.returns[evidence.rescoring.finished]
    if len(returns) < FEWEST_STEPS:
        return too_little(f"{FEWEST_STEPS} finished episodes", evidence.steps)
    mean, square = evidence.groups["reward"].means
    rewards = max(square - mean**2, 0) ** 0.5
    spread = round(float((returns["discounted"] + returns["discounted_shaping"]).std()), 9)
    figure = f"deviation {rewards:.2f} a step, {spread:.2f} of returns discounted at γ = {scheme.gamma:.12g}"
    if scheme.normalise:
        figure += "; training rescales"
    return _overall(evidence, figure, not (scheme.normalise or 0.5 <= spread <= 2), rewards=rewards, returns=spread)
