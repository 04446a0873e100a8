"""A rescoring's figures as plain data: what `rescore --json` prints, and its tables show."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewards.analysis.rescoring import RETURN_KINDS, RULES, Rescoring, SchemeTotals
from rewards.schemes.variants import Alteration
from rewards.scoring.scheme import Scheme
from rewards.scoring.settings import Plain


def summarise(
    result: Rescoring, schemes: Sequence[Scheme], swept: Sequence[Alteration] = (), ablated: Sequence[Alteration] = ()
) -> Plain:
    totals = {each.scheme: each for each in result.schemes}
    scenarios = result.scenarios
    summary: Plain = {
        "game": result.game,
        "traces": len(result.traces),
        "steps": result.steps,
        **_counts(result, np.ones_like(result.won)),
        "scenarios": {name: _counts(result, chosen) for name, chosen in scenarios.items()},
        "schemes": {scheme.name: _scheme(result, totals[scheme], scenarios) for scheme in schemes},
    }
    if swept or ablated:
        for scheme in schemes:
            summary["schemes"][scheme.name]["agreement"] = _agreement(result, totals[scheme])
        for key, variants in ("sweep", swept), ("ablation", ablated):
            summary[key] = [_variant(result, variant, totals[variant.scheme]) for variant in variants]
    return summary


def _tidy(value: Any) -> Any:
    """Rounded, so that the order of a sum does not show."""
    return int(value) if isinstance(value, np.integer) else round(float(value), 9) + 0.0


def _record(record: Any) -> Plain:
    return {name: _tidy(record[name]) for name in record.dtype.names}


def _spread(values: NDArray[np.float64]) -> Plain:
    return {
        "mean": _tidy(values.mean()) if len(values) else None,
        "deviation": _tidy(values.std(ddof=1)) if len(values) > 1 else None,
    }


def _counts(result: Rescoring, among: NDArray[np.bool_]) -> Plain:
    groups = {"episodes": among, "finished": among & result.finished, "wins": among & result.won}
    return {name: int(chosen.sum()) for name, chosen in groups.items()}


def _returns(result: Rescoring, totals: SchemeTotals, among: NDArray[np.bool_]) -> Plain:
    groups = {
        "all": among,
        "wins": among & result.won,
        "losses": among & result.lost,
        "stopped": among & ~result.finished,
    }
    return {
        group: {"episodes": int(chosen.sum())} | {name: _spread(totals.returns[name][chosen]) for name in RETURN_KINDS}
        for group, chosen in groups.items()
    }


def _scheme(result: Rescoring, totals: SchemeTotals, scenarios: dict[str, NDArray[np.bool_]]) -> Plain:
    scheme = totals.scheme
    by_category = np.bincount(scheme.category_index, totals.terms["sum"], len(scheme.categories))
    return {
        "total": _tidy(totals.total),
        "gamma": scheme.gamma,
        "schedule_at": scheme.settings.schedule_at if scheme.is_scheduled else None,
        "returns": _returns(result, totals, np.ones_like(result.won)),
        "scenarios": {name: _returns(result, totals, chosen) for name, chosen in scenarios.items()},
        "categories": dict(zip(scheme.categories, map(_tidy, by_category), strict=True)),
        "terms": {
            paid.term.name: {"category": paid.term.category, **_record(record)}
            for paid, record in zip(scheme.paid, totals.terms, strict=True)
        },
        **dict(zip(RULES, map(_record, totals.rules), strict=True)),
    }


def _agreement(result: Rescoring, totals: SchemeTotals) -> Plain:
    from rewards.analysis.agreement import agreement  # scipy takes a second to import

    return {name: None if tau is None else _tidy(tau) for name, tau in agreement(result, totals)._asdict().items()}


def _variant(result: Rescoring, variant: Alteration, totals: SchemeTotals) -> Plain:
    return {
        "scheme": variant.base.name,
        "key": variant.key,
        "value": variant.value,
        "total": _tidy(totals.total),
        "gamma": totals.scheme.gamma,
        "returns": _returns(result, totals, np.ones_like(result.won)),
        "agreement": _agreement(result, totals),
    }
