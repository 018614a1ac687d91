"""Finding the policy that `render` or `plot rollouts` is asked for: a file, a pretrained one, or a finished run's."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gymnasium.envs.registration import EnvSpec

from stylebench.api.evaluate import Evaluation
from stylebench.criteria.criterion import Criterion, definition_hash
from stylebench.data import store
from stylebench.data.cards import load_criterion
from stylebench.data.names import shipped_variant, stored_name
from stylebench.data.registry import find_card
from stylebench.errors import StylebenchError
from stylebench.methods.catalogue import installed_algorithms
from stylebench.methods.fit import check_fit
from stylebench.methods.policy import Policy, policy_card
from stylebench.methods.pretrained import load_for_ranges, names_pretrained, open_policy
from stylebench.pictures.subject import Subject
from stylebench.report.selection import spelt_as
from stylebench.results.files import read_records
from stylebench.results.records import Record


class Which(NamedTuple):
    """Among the runs of one method. What is left open must have one value, but for the seed."""

    results: Path = Path("results")
    dataset: str | None = None
    seed: int | None = None  # by default, the first
    preset: str | None = None
    settings: tuple[tuple[str, str], ...] = ()


def is_policy(source: str) -> bool:
    return names_pretrained(source) or source.lower().endswith(".safetensors") or _is_method(source)


def find_subject(source: str, criterion: str | None, which: Which, ranges: Sequence[str] = ()) -> Subject:
    if _is_method(source):
        if ranges:
            raise StylebenchError(f"--range needs a policy's file from results/policies, and not the name {source}.")
        return _of_run(source, criterion, which)
    if which != Which():
        raise StylebenchError(f"--results, --dataset, --seed, --preset and --set choose a method's run, not {source}.")
    if ranges:
        policy = load_for_ranges(source, ranges, criterion)
        return Subject(policy, policy.card, None)
    policy = open_policy(source, criterion)
    return Subject(policy, policy.card, _criterion_of(policy, criterion))


def _is_method(source: str) -> bool:
    if source.lower().endswith(".safetensors") or Path(source).is_file():
        return False
    return ":" in source or source in installed_algorithms()


def _criterion_of(policy: Policy, given: str | None) -> Criterion | None:
    """A file does not hold its criterion. Without `given`, it is looked for on the dataset's card."""
    name = given or policy.criterion
    try:
        is_known = shipped_variant(policy.dataset) or store.exists(policy.dataset)
        criterion = find_card(policy.dataset).criterion(name) if is_known else load_criterion(name)
        meaning = definition_hash(criterion, with_file=False)
        check_fit(policy, criterion, meaning, EnvSpec.from_json(policy.card.env_spec))
    except StylebenchError:
        if given:
            raise
        return None
    return criterion


def _of_run(name: str, criterion: str | None, which: Which) -> Subject:
    record = _find_record(name, criterion, which)
    if criterion is None and not set(record.criterion.split("+")) <= set(record.card_criteria):
        raise StylebenchError(f"{name} ran on your own criterion {record.criterion}. Give it with --criterion.")
    runs = {"seeds": 1, "first_seed": record.seed, "preset": record.preset, "settings": record.overrides}
    request = Evaluation(name, record.dataset, criterion or record.criterion, **runs)  # type: ignore[arg-type]
    for device in ("cpu", "gpu"):
        [trial] = request.trials(device)
        if trial.trained and trial.trained.done and not trial.trained.outdated:
            return Subject(trial.method.load(trial), policy_card(trial), trial.task.criterion)
    reasons = "; ".join(trial.changes_since(record)) or "it cannot be pickled, or the cache was cleared"
    raise StylebenchError(f"the cache holds no current policy of {name}: {reasons}. Run `stylebench evaluate` again.")


def _find_record(name: str, criterion: str | None, which: Which) -> Record:
    found = [record for record, _ in read_records(which.results) if record.algorithm == name and record.preset]
    if not found:
        raise StylebenchError(f"{which.results} holds no run of {name}. Run `stylebench evaluate --algo {name}` first.")
    wanted = {"dataset": which.dataset and stored_name(which.dataset), "seed": which.seed, "preset": which.preset}
    for field, value in wanted.items():
        found = [record for record in found if value in (None, getattr(record, field))]
    for key, typed in which.settings:
        value = spelt_as(found, key, typed)
        found = [record for record in found if record.settings.get(key) == value]
    if criterion:
        found = [record for record in found if _names(criterion, record)]
    if not found:
        raise StylebenchError(f"{which.results} holds no run of {name} that fits these options.")
    setups = {record.setup for record in found}
    if len(setups) > 1:
        listed = "; ".join(", ".join(filter(None, [each.task, each.preset, each.overrides])) for each in sorted(setups))
        raise StylebenchError(f"choose a run of {name} with --dataset, --criterion, --preset or --set: {listed:.600}.")
    return min(found, key=lambda record: record.seed)


def _names(criterion: str, record: Record) -> bool:
    with suppress(StylebenchError):  # another dataset's
        return find_card(record.dataset).criterion(criterion).name == record.criterion
    return False
