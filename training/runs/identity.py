"""What a run and its scenario are, whatever they are called, and labels that tell namesakes apart."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Final

import msgspec

from training.runs.settings import RunSettings

Flat = dict[str, Any]

_NO_EFFECT: Final = ("name", "description", "version")
_LABEL_WIDTH: Final = 16  # of a value


def scenario_content(settings: RunSettings) -> Flat:
    return _content(settings.scenario)


def _content(scenario: dict[str, Any]) -> Flat:
    return dict(_flatten({key: value for key, value in scenario.items() if key not in _NO_EFFECT}))


def run_content(settings: RunSettings) -> Flat:
    """All else that decides a run's result, but for its seed, under the shortest keys that --set takes."""
    scheme = {key: value for key, value in settings.scheme.items() if key not in _NO_EFFECT}
    terms = {name: table for name, table in scheme.pop("terms", {}).items() if table.get("amount")}
    damage = scheme["damage"] = dict(scheme.get("damage", {}))
    if damage.get("rule") != "discount":
        damage.pop("factor", None)
    if damage.get("rule") == "keep":
        damage.pop("protect", None)
    others = [_content(scenario) for scenario in settings.also]
    whole = {
        "steps": settings.steps,
        "minutes": settings.minutes,
        "guidance": settings.guidance,
        "started_from": settings.started_from.sha256 if settings.started_from else None,
        "starts": f"{zlib.crc32(msgspec.json.encode(settings.starts)):08x}" if settings.starts else None,
        "also": f"{zlib.crc32(fingerprint(sorted(others, key=fingerprint))):08x}" if others else None,
        "observation": settings.observation,
        "actions": settings.actions,
        "rom_sha1": settings.rom_sha1,
        "heads": scheme.pop("heads", None),
    }
    sources = {f"{name}.source": source for name, source in settings.term_hashes.items()}
    ppo = msgspec.to_builtins(settings.ppo) | ({} if settings.ppo.rnd else {"rnd_gamma": None})
    ppo |= {} if others else {"turns": None}
    tables = _flatten(ppo | scheme | terms)
    flat = whole | {key.removesuffix(".amount"): value for key, value in tables} | sources
    # An older run lacks the keys that a newer one leaves empty.
    return {key: value for key, value in flat.items() if value not in (None, [])}


def fingerprint(content: Any) -> bytes:
    """The same for equal contents, whatever their keys' order, and whether they say 1 or 1.0."""
    return msgspec.json.encode(json.loads(msgspec.json.encode(content), parse_int=float), order="sorted")


def differing_keys(contents: Sequence[Flat]) -> list[str]:
    keys = dict.fromkeys(key for content in contents for key in content)
    return [key for key in keys if any(content.get(key) != contents[0].get(key) for content in contents)]


def tell_apart(labels: Sequence[str], contents: Sequence[Flat]) -> list[str]:
    """Adds to each label that is shared the settings that it takes to set it apart, or failing that a number."""
    labels = list(labels)
    for key in differing_keys(contents):
        texts = [value_text(content.get(key), _LABEL_WIDTH) for content in contents]
        meanings = Counter(label for label, _ in set(zip(labels, texts, strict=True)))
        labels = [
            f"{label} {key}={text}" if meanings[label] > 1 else label for label, text in zip(labels, texts, strict=True)
        ]
    seen: Counter[str] = Counter()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(f"{label} ({seen[label]})" if seen[label] > 1 else label)
    return numbered


def value_text(value: Any, width: int) -> str:
    """A value that is cut short ends in a checksum, so that two that start alike still differ."""
    text = "none" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return text if len(text) <= width else f"{text[: width - 5]}…{zlib.crc32(text.encode()) & 0xFFFF:04x}"


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
