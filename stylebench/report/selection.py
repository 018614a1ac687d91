"""Which records go into one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from stylebench.assignments import Typed, assignments, spell_keys, value_of
from stylebench.errors import StylebenchError
from stylebench.progress import notice
from stylebench.report.agreement import Located, check_agreement, check_imitations
from stylebench.report.choice import Choice
from stylebench.report.sources import of_one_source
from stylebench.results.records import ImitationRecord, Record
from stylebench.results.run import HOLD
from stylebench.schema import as_json, lowercase

_WORDS = {"same": None} | dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off"], False)


@dataclass(frozen=True, kw_only=True)
class Query:
    """What a user asks to see."""

    choice: Choice = field(default_factory=Choice)
    preset: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)  # as they were typed
    protocol: str = HOLD
    shipped: bool = False  # beside the user's own
    mixed_data: bool = False
    tables: Sequence[str] = ()  # records need to agree only as far as these compare them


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
    relatives: Sequence[Record] = ()  # of the family members that the choice leaves out, which its figures still need

    @property
    def setup(self) -> str:
        return " ".join([self.preset or "external", *assignments(self.overrides)])

    @property
    def flags(self) -> list[str]:
        """That make `leaderboard` choose it again."""
        flags = [f"--preset={self.preset}"] if self.preset else []
        flags += [f"--set={assignment}" for assignment in assignments(self.overrides)]
        return flags if self.protocol == HOLD else [*flags, f"--protocol={self.protocol}"]


def select(located: list[Located], query: Query) -> Selection:
    """The runs of one preset with one set of overrides, and every policy that was trained elsewhere.

    For the sweep's table, the overrides need not be one set: `variations` then has every run that those typed allow.
    """
    swept = set(query.tables) == {"sweep"}
    everything = of_one_source(located, tuning=swept)
    located = query.choice.apply(everything)
    imitations = select_imitations(located, query.preset)
    located = [(record, where) for record, where in located if isinstance(record, Record)]
    if set(query.tables) == {"imitation"} or (imitations and not located):
        return Selection(query.preset, query.overrides, [], [], imitations=imitations)
    preset, overrides = _setup([record for record, _ in located if record.preset], query.preset, query.overrides, swept)
    of_preset = [(record, where) for record, where in located if record.preset in (preset, None)]
    relatives = _relatives(of_preset, everything, query.choice)
    check_agreement([*of_preset, *relatives], query.mixed_data)
    runs = sorted((record for record, _ in of_preset), key=lambda record: record.identity)
    chosen = with_overrides(runs, overrides)
    held = sorted({record.protocol for record in chosen})
    if held and query.protocol not in held and set(query.tables) != {"robustness"}:
        raise StylebenchError(
            f"no record has the protocol {query.protocol}. Choose one with --protocol: {', '.join(held)}."
        )

    def scored(records: list[Record]) -> list[Record]:
        return [record for record in records if record.protocol == query.protocol]

    if len(chosen) < len(located) and not swept:
        notice(f"{len(located) - len(chosen)} records have another preset or settings, and are not in the main tables.")
    if not swept:
        shown = chosen if set(query.tables) == {"robustness"} else scored(chosen)
        _name_the_absent([record for record, _ in located], shown)
    return Selection(
        preset,
        overrides,
        records=scored(chosen),
        variations=scored(runs),
        mixed_data=query.mixed_data,
        imitations=imitations,
        protocol=query.protocol,
        every_protocol=chosen,
        choice=query.choice,
        relatives=scored(with_overrides([record for record, _ in relatives], overrides)),
    )


def _relatives(chosen: list[Located], everything: list[Located], choice: Choice) -> list[Located]:
    if not (choice.algorithm or choice.suite):
        return []
    names = {record.algorithm for record, _ in chosen}
    families = {record.family for record, _ in chosen if record.family}
    declared = {name for members in choice.families.values() if names.intersection(members) for name in members}
    places = {(record.task, record.preset) for record, _ in chosen}
    others = [(r, where) for r, where in everything if isinstance(r, Record) and r.algorithm not in names]
    others = [(r, where) for r, where in others if r.family in families or r.algorithm in declared]
    return [(record, where) for record, where in others if (record.task, record.preset) in places]


def _name_the_absent(records: list[Record], shown: list[Record]) -> None:
    names = {record.algorithm for record in shown}
    absent = {record.algorithm: record for record in reversed(records) if record.algorithm not in names}
    by_flags: dict[str, list[str]] = {}
    for name, record in sorted(absent.items()):
        flags = [f"--preset {record.preset}"] if record.preset else []
        flags += [f"--set {assignment}" for assignment in assignments(record.overrides)]
        by_flags.setdefault(" ".join([*flags, f"--protocol {record.protocol}"]), []).append(name)
    for chooser, left_out in by_flags.items():
        notice(f"Left out for another preset, settings or protocol: {', '.join(left_out)}. See {chooser}.")


def all_overrides(records: Iterable[Record]) -> dict[str, Any]:
    return {key: value for record in records for key, value in record.overrides.items()}


def with_overrides(records: list[Record], overrides: dict[str, Any]) -> list[Record]:
    """Those that a run with this `--set` would leave. It passes over the keys that a method does not use."""
    fitting = [
        record
        for record in records
        if not record.preset or record.overrides == {k: v for k, v in overrides.items() if k in record.settings}
    ]
    place = attrgetter("dataset", "criterion", "algorithm", "preset")
    closest = {place(record): record.overrides for record in sorted(fitting, key=lambda record: len(record.overrides))}
    return [record for record in fitting if record.overrides == closest[place(record)]]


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
        flags = sorted({" --set ".join([f"--preset {r.preset}", *assignments(r.overrides)]) for r in records})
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
    if isinstance(typed, Typed):
        plain = value_of(typed)
        meanings += [plain, [plain], value_of(typed, [""])]
    held = [record.overrides[key] for record in records if key in record.overrides]
    return next((value for meaning in meanings for value in held if value == meaning), plain)


def select_imitations(located: list[Located], preset: str | None) -> list[ImitationRecord]:
    imitations = [(r, where) for r, where in located if isinstance(r, ImitationRecord) and preset in (None, r.preset)]
    imitations.sort(key=lambda each: each[0].identity)
    check_imitations(imitations)
    return [record for record, _ in imitations]
