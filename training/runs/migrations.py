"""Brings the settings of an earlier release's run up to today's format. The run's files stay as they are."""

from typing import Any

from rewards.terms.catalogue import BUILT_IN, YIELDING
from training.runs.settings import UNKNOWN_HASH

Plain = dict[str, Any]

_OBSERVATION_1 = ["link", "distance", "crowd", "room", "objective", "guided-ways", "enemies", "shots", "drop"]


def _from_version_1(settings: Plain) -> Plain:
    observation, scheme = settings.pop("observation_version"), settings["scheme"]
    terms = scheme.get("terms", {})
    own = [name for name, table in terms.items() if table.get("amount") and name not in BUILT_IN.keys() - YIELDING]
    if "shaping-potential" in terms:
        terms["shaping-potential"]["over"] = "objective"
    return settings | {
        "format": 2,
        "guidance": "hints",
        "observation": _OBSERVATION_1 if observation == 1 else [f"observation {observation}"],
        "actions": list(range(16)),
        "term_hashes": dict.fromkeys(own, UNKNOWN_HASH),
        "scheme": scheme | {"version": 2, "schedule_at": 0.0},
        "scenario": settings["scenario"] | {"version": 2},
    }


def _from_version_2(settings: Plain) -> Plain:
    """Version 3 only added actions, and keys of a scenario."""
    return settings | {"format": 3, "scenario": settings["scenario"] | {"version": 3}}


def _from_version_3(settings: Plain) -> Plain:
    """Version 4 only added settings, and keys of a scenario."""
    return settings | {"format": 4, "scenario": settings["scenario"] | {"version": 4}}


_MIGRATIONS = {1: _from_version_1, 2: _from_version_2, 3: _from_version_3}


def migrate(settings: Plain) -> Plain:
    while step := _MIGRATIONS.get(settings["format"]):
        settings = step(settings)
    return settings
