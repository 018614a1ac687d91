"""The policies in the wheel. Each is one network for all of a dataset's criteria, and a criterion picks its prompts."""

from collections.abc import Sequence
from pathlib import Path

from stylebench.criteria.combination import factors, part_codes
from stylebench.data.cards import parts_of, shipped_cards
from stylebench.data.registry import find_card
from stylebench.errors import StylebenchError, unknown
from stylebench.files import shipped
from stylebench.learning.relabelling import label_codes
from stylebench.methods.policy import Policy, read_policy
from stylebench.methods.ranges import label_prompts, parse_ranges


def pretrained_files() -> dict[str, Path]:
    """By name, which is ALGORITHM/DATASET."""
    files = sorted((shipped("baselines") / "pretrained").glob("*/*.safetensors"))
    return {f"{file.parent.name}/{file.stem}": file for file in files}


def load_policy(path: str | Path, criterion: str | None = None) -> Policy:
    """A `.safetensors` file that `evaluate` wrote under `policies/`, or a pretrained policy from `stylebench list`.

    A pretrained one takes any `criterion` of its dataset, or several as `A+B`. The default is the dataset's first.
    One of scmb-ranges takes any criterion that bins its signals.
    """
    policy = open_policy(path, criterion)
    if criterion not in (None, policy.criterion) and not (policy.card.signals or names_pretrained(path)):
        raise StylebenchError(f"{path} is a policy for {policy.criterion}. Only a pretrained one takes another.")
    return policy


def names_pretrained(path: str | Path) -> bool:
    return str(path) in pretrained_files() and not Path(path).is_file()


def open_policy(path: str | Path, criterion: str | None) -> Policy:
    """For that criterion, if it is a policy that takes several."""
    files, is_pretrained = pretrained_files(), names_pretrained(path)
    if not is_pretrained and not Path(path).exists() and not Path(path).suffix:
        raise unknown("policy file or pretrained policy", str(path), files)
    policy = read_policy(files[str(path)] if is_pretrained else Path(path))
    if policy.card.signals:
        return policy if criterion is None else _for_bins(policy, criterion)
    if is_pretrained:
        return _for_criterion(policy, policy.criterion if criterion is None else criterion)
    return policy


def load_for_ranges(path: str, typed: Sequence[str], criterion: str | None) -> Policy:
    """Each `--range` becomes one of its labels."""
    if criterion is not None:
        raise StylebenchError("give --range or --criterion, not both.")
    return load_policy(path).with_ranges({text: parse_ranges(text) for text in typed})


def _for_bins(policy: Policy, wanted: str) -> Policy:
    criterion = find_card(policy.dataset).criterion(wanted)
    return policy.reprompted(criterion, label_prompts(policy.card.signals, criterion))


def _for_criterion(policy: Policy, wanted: str) -> Policy:
    card = shipped_cards()[policy.dataset]
    for part in parts_of(wanted):
        if not isinstance(part, str) or part not in card.by_name:
            raise unknown(f"{card.name} criterion", str(part), card.by_name)
    criterion = card.criterion(wanted)
    codes = label_codes(factors(criterion) or (len(criterion.labels),))
    return policy.reprompted(criterion, codes @ part_codes(card.criteria, criterion))
