"""Which records go into one table."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from stylebench.errors import StylebenchError
from stylebench.methods.settings import spell_keys
from stylebench.progress import notice
from stylebench.protocols.protocol import HOLD
from stylebench.report.agreement import Located, check_agreement, check_imitations
from stylebench.report.choice import Choice
from stylebench.results.records import ImitationRecord, Record
from stylebench.schema import as_json, lowercase

_WORDS = {"same": None} | dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off"], False)


@dataclass(frozen=True)
class Selection:
    preset: str | None  # None when there are only policies that were trained elsewhere
    overrides: dict[str, Any]
    records: list[Record]
    variations: list[Record]  # the whole preset, whatever was overridden: what ablations are made of
    mixed_data: bool = False
    imitations: Sequence[ImitationRecord] = ()  # only ever in a table of their own
    protocol: str = HOLD
    every_protocol: Sequence[Record] = ()  # `records` and their like under the other protocols
    choice: Choice = field(default_factory=Choice)

    @property
    def setup(self) -> str:
        return " ".join([self.preset or "external", *assignments(self.overrides)])

    @property
    def flags(self) -> list[str]:
        """That make `leaderboard` choose it again."""
        flags = [f"--preset={self.preset}"] * bool(self.preset) + [f"--set={a}" for a in assignments(self.overrides)]
        return flags + [f"--protocol={self.protocol}"] * (self.protocol != HOLD)


def assignments(overrides: dict[str, Any]) -> list[str]:
    """As `--set` takes them."""
    spell = {key: json.dumps(value, separators=(",", ":")).strip('"[]') for key, value in overrides.items()}
    return [f"{key}={spell[key]}" for key in sorted(spell)]


def select(
    located: list[Located], preset: str | None, typed: dict[str, Any], mixed_data: bool, protocol: str, swept: bool
) -> Selection:
    """The runs of one preset with one set of overrides, and every policy that was trained elsewhere.

    With `swept`, the overrides need not be one set: `variations` then has every run that those typed allow.
    """
    imitations = select_imitations(located, preset)
    located = [(record, where) for record, where in located if isinstance(record, Record)]
    if imitations and not located:
        return Selection(preset, typed, [], [], imitations=imitations)
    preset, overrides = _setup([record for record, _ in located if record.preset], preset, typed, swept)
    of_preset = [(record, where) for record, where in located if record.preset in (preset, None)]
    check_agreement(of_preset, mixed_data)
    chosen = with_overrides([record for record, _ in of_preset], overrides)
    if len(chosen) < len(located) and not swept:
        notice(f"{len(located) - len(chosen)} records have another preset or settings, and are not in the main tables.")
    records, variations = ([r for r in some if r.protocol == protocol] for some in (chosen, (r for r, _ in of_preset)))
    return Selection(preset, overrides, records, variations, mixed_data, imitations, protocol, chosen)


def all_overrides(records: Iterable[Record]) -> dict[str, Any]:
    return {key: value for record in records for key, value in record.overrides.items()}


def with_overrides(records: list[Record], overrides: dict[str, Any]) -> list[Record]:
    """Those that a run with this `--set` would leave. It passes over the keys that a method does not use."""
    fitting = [
        record
        for record in records
        if not record.preset or record.overrides == {k: v for k, v in overrides.items() if k in record.settings}
    ]
    closest = {r.identity[:4]: r.overrides for r in sorted(fitting, key=lambda record: len(record.overrides))}
    return [record for record in fitting if record.overrides == closest[record.identity[:4]]]


def _setup(
    records: list[Record], preset: str | None, typed: dict[str, Any], swept: bool
) -> tuple[str | None, dict[str, Any]]:
    """The preset and overrides that were asked for, or else the only ones that there are."""
    fitting = [record for record in records if preset in (None, record.preset)]
    typed = spell_keys(typed, all_overrides(fitting))
    overrides = {key: spelt_as(fitting, key, value) for key, value in typed.items()}
    exact = with_overrides(fitting, overrides)
    if swept:
        exact = [record for record in fitting if allows(record, overrides)]
    elif not overrides and not (preset and exact):
        overrides, exact = all_overrides(fitting), fitting
    presets = {record.preset for record in exact}
    found = overrides.keys() <= all_overrides(exact).keys() and (exact or not preset)
    if not found or len(presets) > 1 or (not swept and len(with_overrides(exact, overrides)) < len(exact)):
        flags = dict.fromkeys(" --set ".join([f"--preset {r.preset}", *assignments(r.overrides)]) for r in records)
        problem = "these records mix presets or settings" if found else "no record has that preset and settings"
        hint = " `--table sweep` compares them." if found and len(presets) == 1 else ""
        raise StylebenchError(f"{problem}. Choose one of: {'; '.join(flags) or 'none'}.{hint}")
    return next(iter(presets), None), overrides


def allows(record: Record, overrides: dict[str, Any]) -> bool:
    """Whether it has each of these values, or no such setting."""
    return all(record.settings.get(key, value) == value for key, value in overrides.items())


def spelt_as(records: list[Record], key: str, typed: Any) -> Any:
    """The value in these records that a user means: `1` for 1.0, `64` for [64], `Random` for "random"."""
    plain = lowercase(typed) if isinstance(typed, str) else as_json(typed, "`settings`")
    meanings = [str(typed), plain, [plain], *([_WORDS[plain]] if str(plain) in _WORDS else [])]
    held = [record.overrides[key] for record in records if key in record.overrides]
    return next((value for meaning in meanings for value in held if value == meaning), plain)


def select_imitations(located: list[Located], preset: str | None) -> list[ImitationRecord]:
    imitations = [(r, where) for r, where in located if isinstance(r, ImitationRecord) and preset in (None, r.preset)]
    check_imitations(imitations)
    return [record for record, _ in imitations]
