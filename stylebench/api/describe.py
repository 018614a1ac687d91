"""The parts of a run's description that come from its task and from its protocol."""

from typing import Any

from stylebench.data.names import shipped_variant
from stylebench.errors import StylebenchError
from stylebench.files import digest
from stylebench.methods.method import BaseMethod
from stylebench.methods.trial import TaskData
from stylebench.progress import notice
from stylebench.protocols.episodes import Unsupported
from stylebench.protocols.protocol import Protocol, protocol_hash, shipped_protocols
from stylebench.results.run import HOLD, ROBUSTNESS


def describe_task(task: TaskData, method: BaseMethod) -> dict[str, Any]:
    context = method.context(task.card, task.criterion)
    if not shipped_variant(task.card.name):
        context = [*context, task.source.env_spec, task.source.env_code, task.can_fall]
        if task.card.has_goal:
            context.append(task.card.terminations)
    learned = {"learned_judge": True} if task.criterion.is_learned else {}
    return learned | {
        "dataset": task.card.name,
        "dataset_hash": task.source.content_hash,
        "criterion": task.criterion.name,
        "criterion_hash": task.criterion_hash,
        "prompts": task.criterion.prompts,
        "context_hash": digest(context) if context else None,
        "card_criteria": list(task.card.by_name),
        "reference_returns": task.card.reference_returns,
    }


def usable_protocols(
    task: TaskData, protocols: list[tuple[Protocol, bool]], seed: int, episodes: int
) -> list[tuple[Protocol, dict[str, Any]]]:
    """Each with its part of the description."""

    def obstacle(protocol: Protocol) -> str | None:
        try:
            protocol.try_out(task, seed, episodes)
        except Unsupported as reason:
            return str(reason)
        return None

    usable = []
    for protocol, named in protocols:
        if not (reason := obstacle(protocol)):
            usable.append(protocol)
        elif named:
            raise StylebenchError(f"the protocol {protocol.name} cannot run on {task.card.name}: {reason}.")
        else:
            notice(f"Skipping the protocol {protocol.name} on {task.card.name}, {task.criterion.name}: {reason}.")
    robustness = []
    if any(protocol.name != HOLD for protocol in usable):
        robustness = [name for name in ROBUSTNESS if not obstacle(shipped_protocols()[name])]
    described = []
    for protocol in usable:
        fields = {"protocol": protocol.name, "protocol_hash": protocol_hash(protocol, task.card.scopes)}
        described.append((protocol, fields | {"robustness_protocols": [] if protocol.name == HOLD else robustness}))
    return described
