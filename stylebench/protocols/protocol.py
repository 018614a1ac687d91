"""A protocol: a function that changes the episodes to run, with its parameters. Its card is in registry/."""

import copy
import functools
import json
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium.envs.registration import EnvSpec
from pydantic import Field, ValidationError

from stylebench.code.fingerprint import fingerprint
from stylebench.code.imports import import_object
from stylebench.code.seeding import seeded
from stylebench.code.tracebacks import describe
from stylebench.data.cards import is_toml
from stylebench.envs.rollout import Disturbance, actions_of, checked_actions, make_batch
from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest, shipped
from stylebench.methods.presets import check_scopes, in_scope
from stylebench.methods.trial import OfflineTrial, TaskData
from stylebench.protocols.episodes import Episodes, Unsupported
from stylebench.protocols.stage import Rollout
from stylebench.results.run import HOLD, ROBUSTNESS
from stylebench.schema import Name, Strict, explain, parse, read_toml

_LACKING = {"start": "cannot begin in a stored state", "push": "has no body to push"}


class Protocol(Strict):
    name: Name
    description: str = ""
    function: str | Callable[..., None] | None = None  # of the episodes, and of the parameters as keywords
    parameters: dict[str, Any] = Field(default_factory=dict)  # a table named after an environment applies there alone
    needs: tuple[Literal["start", "push"], ...] = ()  # of the environment

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise StylebenchError(f"protocol {fields.get('name')!r}: {explain(Protocol, error)}") from None

    def stage(self, trial: OfflineTrial) -> Rollout:
        if self.name == HOLD or not trial.method.traced:
            return Rollout.of(trial)
        hold = Protocol(name=HOLD)
        run = trial.run.model_copy(update={"protocol": HOLD, "protocol_hash": protocol_hash(hold, ("", ""))})
        return Rollout.of(trial, replace(trial, run=run, protocol=hold).stage)

    def episodes(self, task: TaskData, seed: int, each: int) -> Episodes:
        """Raises `Unsupported` if this task's environment or criterion does not allow them."""
        _require(task.source.env_spec, self.needs)
        episodes = Episodes(task, seed, each, trusted=_is_ours(self.function))
        usual = episodes.prompts.copy()
        if self.function and len(task.labels):
            try:
                _resolve(self.function)(episodes, **_copied(in_scope(self.parameters, task.card.scopes)))
            except Unsupported:
                raise
            except Exception as error:
                raise StylebenchError(f"the protocol {self.name} failed: {describe(error)}") from error
        _require(task.source.env_spec, episodes.abilities)
        if fault := _fault(episodes, usual, task.source.observation_size):
            raise StylebenchError(f"the protocol {self.name} must leave {fault}.")
        if episodes.disturb is not None:
            episodes.disturb = functools.partial(self._disturbed, episodes.disturb)
        return episodes

    def try_out(self, task: TaskData, seed: int, each: int) -> None:
        """Shows its faults before any training."""
        check_scopes(self.parameters, task.card.scopes, f"the parameters of {self.name}")
        with seeded(seed):
            episodes = self.episodes(task, seed, each)
            if episodes.disturb:
                episodes.disturb(actions_of(task.source.spec).still(len(episodes.prompts)).astype(float), 0)

    def _disturbed(self, disturb: Disturbance, actions: np.ndarray, step: int) -> np.ndarray:
        try:
            taken = disturb(actions, step)
        except Exception as error:
            raise StylebenchError(f"the protocol {self.name} failed: {describe(error)}") from error
        return checked_actions(taken, actions.shape, step, f"`disturb` of the protocol {self.name}")


def protocol_hash(protocol: Protocol, scopes: tuple[str, str]) -> str:
    """Of what it does on one dataset."""
    parameters, function = in_scope(protocol.parameters, scopes), protocol.function
    if function is None or _is_ours(function):
        return digest([function, json.loads(json.dumps(parameters, default=list), parse_int=float)])
    return fingerprint(_resolve(function), arguments=parameters)


ProtocolLike = str | Path | Protocol


def shipped_protocols() -> dict[str, Protocol]:
    found = {path.stem: _read_card(path) for path in sorted(shipped("registry").glob("protocols/*.toml"))}
    return {name: found[name] for name in (HOLD, *ROBUSTNESS)} | found


def find_protocols(wanted: ProtocolLike | Iterable[ProtocolLike]) -> list[tuple[Protocol, bool]]:
    """Each with whether it was named, and did not just come with `all`."""
    ours, found = shipped_protocols(), dict[str, tuple[Protocol, bool]]()
    words = [wanted] if isinstance(wanted, ProtocolLike) else list(wanted) or [HOLD]
    if "all" in words:
        found = {name: (protocol, False) for name, protocol in ours.items()}
    for protocol in (_find(word, ours) for word in words if word != "all"):
        other = found[protocol.name][0] if protocol.name in found else ours.get(protocol.name, protocol)
        if protocol.name == "all" or (other.function, other.parameters) != (protocol.function, protocol.parameters):
            raise StylebenchError(f"another protocol is named {protocol.name!r}. Rename yours.")
        if protocol.function is None and protocol.name != HOLD:
            raise StylebenchError(f"the protocol {protocol.name} has no `function`, so it would only repeat {HOLD}.")
        found[protocol.name] = protocol, True
    order = [*ours, *sorted(found)]  # whichever they were asked in
    return sorted(found.values(), key=lambda each: order.index(each[0].name))


def _find(word: ProtocolLike, ours: dict[str, Protocol]) -> Protocol:
    if isinstance(word, Protocol):
        return word
    if isinstance(word, Path) or is_toml(word):
        return _read_card(Path(word))
    if ":" not in word and word not in ours:
        raise unknown("protocol", word, ["all", *ours])
    found = import_object(word) if ":" in word else ours[word]
    if not isinstance(found, Protocol):
        raise StylebenchError(f"{word} is not a protocol. Declare one: `stylebench.Protocol(name=..., function=...)`.")
    return found


def _read_card(path: Path) -> Protocol:
    protocol = parse(Protocol, {"name": path.stem} | read_toml(path), path)
    if isinstance(source := protocol.function, str) and not source.startswith("stylebench."):
        return protocol.model_copy(update={"function": import_object(source, path.absolute().parent)})
    return protocol


def _is_ours(function: Any) -> bool:
    return isinstance(function, str) and function.startswith("stylebench.")


def _copied(parameters: dict[str, Any]) -> dict[str, Any]:
    """So that a function that edits one does the same each time."""
    editable = list | dict | set | np.ndarray
    return {name: copy.deepcopy(value) if isinstance(value, editable) else value for name, value in parameters.items()}


def _resolve(function: str | Callable[..., None]) -> Callable[..., None]:
    return import_object(function) if isinstance(function, str) else function


@functools.cache
def _abilities(env_spec: str) -> frozenset[str]:
    with closing(make_batch(EnvSpec.from_json(env_spec), [0])) as batch:
        return batch.abilities


def _require(env_spec: str, abilities: Iterable[str]) -> None:
    for ability in abilities:
        if ability not in _abilities(env_spec):
            raise Unsupported(f"{EnvSpec.from_json(env_spec).id} {_LACKING[ability]}")


def _fault(episodes: Episodes, usual: np.ndarray, observation_size: int) -> str | None:
    prompts, count = np.asarray(episodes.prompts), len(usual)
    if prompts.shape != usual.shape or prompts.dtype.kind not in "iu" or not np.isin(prompts, usual[:, 0]).all():
        return f"`prompts` as promptable labels, in the shape {usual.shape}"
    starts = episodes.starts
    if starts is not None and (np.shape(starts) != (count, observation_size) or not np.isfinite(starts).all()):
        return f"`starts` finite, in the shape {(count, observation_size)}"
    if not set(episodes.pushes) <= set(range(usual.shape[1])):
        return f"`pushes` at steps from 0 to {usual.shape[1] - 1}"
    if any(np.shape(push) != (count, 3) or not np.isfinite(push).all() for push in episodes.pushes.values()):
        return f"each of the `pushes` finite, in the shape {(count, 3)}"
    return None
