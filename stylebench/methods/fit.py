"""Whether a saved policy is meeting the criterion and the environment that it was trained for."""

from typing import Any

from gymnasium.envs.registration import EnvSpec

from stylebench.code.fingerprint import may_be_same
from stylebench.criteria.criterion import Criterion
from stylebench.envs.layout import behave_alike, describe_spec
from stylebench.errors import StylebenchError
from stylebench.methods.policy import Policy, PolicyCard

ON_PURPOSE = "To try it there on purpose, call it from a function of your own."


def check_fit(policy: Any, criterion: Criterion, meaning_hash: str, spec: EnvSpec) -> None:
    """Any other function says nothing of itself, and passes."""
    if not isinstance(policy, Policy):
        return
    card, own = policy.card, EnvSpec.from_json(policy.card.env_spec)
    if not behave_alike(own, spec):
        raise StylebenchError(
            f"this {card.algorithm} policy was trained on {card.dataset}, in {describe_spec(own)}, "
            f"and would misread {describe_spec(spec)}. {ON_PURPOSE}"
        )
    if not _is_for(card, criterion, meaning_hash):
        other = f"another definition of {criterion.name}" if criterion.name == card.criterion else criterion.name
        raise StylebenchError(
            f"this {card.algorithm} policy obeys {card.criterion}, and would misread the labels of {other}. "
            f"A pretrained one takes another of its dataset's with `criterion=`. {ON_PURPOSE}"
        )


def _is_for(card: PolicyCard, criterion: Criterion, meaning_hash: str) -> bool:
    if card.labels != criterion.labels:
        return False
    if card.meaning_hash:
        return may_be_same(card.meaning_hash, meaning_hash)
    return card.criterion == criterion.name
