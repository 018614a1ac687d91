"""A row has one source: one version of the code, one policy for each seed, and no seed that chose its settings."""

from collections.abc import Iterable
from typing import Any

from stylebench.code.fingerprint import may_be_same
from stylebench.progress import notice
from stylebench.report.agreement import OLDER_MARK, Located, alike, code_version
from stylebench.results.records import Record
from stylebench.results.run import FIRST_TUNING_SEED, HOLD


def of_one_source(located: list[Located], tuning: bool = False) -> list[Located]:
    """Of either track. With `tuning`, the tuning seeds are the ones that stay."""
    located = _one_kind_of_seed(located, tuning)
    offline = [(record, where) for record, where in located if isinstance(record, Record)]
    others = [(record, where) for record, where in located if not isinstance(record, Record)]
    return [*_versions_apart(_one_policy(offline)), *others]


def of_same_policy(first: Record, second: Record) -> bool:
    return may_be_same(first.policy_hash or "", second.policy_hash or "")


def names_of(records: Iterable[Any]) -> str:
    return ", ".join(sorted({record.algorithm for record in records}))


def _one_kind_of_seed(located: list[Located], tuning: bool) -> list[Located]:
    def is_wanted(record: Any) -> bool:
        return (record.seed >= FIRST_TUNING_SEED) == tuning

    def row(record: Any) -> tuple[str, ...]:
        return (record.algorithm, record.preset, record.task) if tuning else (record.algorithm, record.preset)

    others = [record for record, _ in located if not is_wanted(record)]
    rows = {row(record) for record, _ in located if is_wanted(record)} if others else set()
    dropped = [record for record in others if row(record) in rows]
    if dropped and tuning:
        notice(f"The sweep compares the tuning seeds of {names_of(dropped)}, and leaves out the reported ones.")
    elif dropped:
        notice(f"Seeds from {FIRST_TUNING_SEED} are for tuning, so those of {names_of(dropped)} show only in a sweep.")
    return _without(located, dropped)


def _one_policy(located: list[Located]) -> list[Located]:
    """That of `hold`, or without it the newest."""
    own = [record for record, _ in located if record.external]
    ranked = sorted(own, key=lambda record: (record.protocol == HOLD, record.created))
    policies = {(record.setup, record.seed): record for record in ranked}
    dropped = [record for record in own if not of_same_policy(record, policies[record.setup, record.seed])]
    if dropped:
        protocols = ", ".join(sorted({record.protocol for record in dropped}))
        notice(
            f"Some scores of {names_of(dropped)} under {protocols} are of another policy than the one under {HOLD}, "
            "and are left out. Score all its protocols again, together."
        )
    return _without(located, dropped)


def _versions_apart(located: list[Located]) -> list[Located]:
    """Datasets that ran with older code than others get a row of their own."""
    newest: dict[tuple[str, str], dict[str, Record]] = {}  # by algorithm and preset, and then by dataset
    for record, _ in located:
        datasets = newest.setdefault((record.algorithm, record.preset), {})
        if record.dataset not in datasets or _age(record) > _age(datasets[record.dataset]):
            datasets[record.dataset] = record
    names = {}
    for (algorithm, preset), datasets in newest.items():
        versions: list[dict[str, Any]] = []
        for record in sorted(datasets.values(), key=_age, reverse=True):
            version = code_version(record)
            index = next((i for i, other in enumerate(versions) if alike(version, other)), len(versions))
            if index == len(versions):
                versions.append({})
            versions[index] |= version
            if index:
                names[algorithm, preset, record.dataset] = algorithm + OLDER_MARK * index
                notice(f"{algorithm} ran on {record.dataset} with older code, so that has a row of its own.")
    renamed = []
    for record, where in located:
        name = names.get((record.algorithm, record.preset, record.dataset))
        renamed.append((record.model_copy(update={"algorithm": name}) if name else record, where))
    return renamed


def _age(record: Record) -> tuple[int, str]:
    return record.revision, record.created


def _without(located: list[Located], dropped: list[Any]) -> list[Located]:
    ids = set(map(id, dropped))
    return [(record, where) for record, where in located if id(record) not in ids] if ids else located
