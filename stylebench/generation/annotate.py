"""`annotate` and `import`: publishing a labelled copy of a Minari dataset or of a flat file."""

import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.criteria.criterion import Criterion
from stylebench.data import store
from stylebench.data.cards import CriterionLike, DatasetCard, check_terminations, load_criterion
from stylebench.data.foreign.layouts import LAYOUTS, Reading, read_file
from stylebench.data.foreign.limits import MAX_STEPS
from stylebench.data.foreign.minari_dataset import ForeignDataset
from stylebench.data.foreign.recording import Recording
from stylebench.data.foreign.specs import named_spec
from stylebench.data.names import shipped_variant
from stylebench.data.registry import find_card
from stylebench.envs.environment import make_env
from stylebench.envs.layout import check_layout
from stylebench.envs.nested import keys_of, nested_space
from stylebench.errors import StylebenchError, check_count, unknown
from stylebench.generation.publish import describe_labels, publish, writing
from stylebench.generation.recipes import MAX_SEED
from stylebench.schema import parse, plain

Returns = tuple[float, float]


def annotate(
    minari_id: str,
    criteria: Iterable[CriterionLike],
    *,
    name: str | None = None,
    env: str | None = None,
    reference_returns: Returns | None = None,
    terminations: str | None = None,
    label_noise: float = 0.0,
    seed: int = 0,
    keep_jumps: bool = False,
    force: bool = False,
) -> str:
    """Publish and register a labelled copy, leaving the original as it is. Returns the copy's name."""
    wanted, given = _listed(criteria), _checked(reference_returns)
    storable, meaning = _stored_criteria(wanted), terminations and check_terminations(terminations)
    if not 0 <= label_noise <= 1:
        raise StylebenchError(f"--label-noise must be from 0 to 1, not {label_noise}.")
    label_noise, seed = plain(label_noise), check_count("--seed", seed, MAX_SEED, least=0)
    source = ForeignDataset(minari_id, env)
    name = name or re.sub(r"-v(\d+)$", r"-labelled-v\1", minari_id.replace("/", "-"))
    if minari_id == f"{store.NAMESPACE}/{name}":
        raise StylebenchError(f"{name} is the name of the original. Choose another --name.")
    noise = {"label-noise": label_noise, "seed": seed} if label_noise else {}
    options = {"name": name, "env": env, "terminations": meaning, "keep-jumps": keep_jumps}
    command = _command(["annotate", minari_id], options | noise, wanted, given)
    with writing(name, force):
        low, high = given or map(source.reference_score, ("ref_min_score", "ref_max_score"))
        recording, meaning = source.recording().checked(meaning, keep_jumps)
        credit = f", by {recording.authors}" if recording.authors else ""
        card: dict[str, Any] = {"name": name, "description": f"A labelled copy of {minari_id}{credit}."}
        card |= {"criteria": storable, "terminations": meaning}
        recipe = {"source": minari_id, "label_noise": label_noise, "seed": seed}
        _publish(recording, card | {"reference_returns": recording.reference_returns(low, high)}, recipe, command)
    return name


def import_dataset(
    file: str | Path,
    name: str,
    *,
    card: str | None = None,
    env: str | None = None,
    criteria: CriterionLike | Iterable[CriterionLike] = (),
    columns: str | slice | tuple[int, int] | None = None,
    layout: str | None = None,
    episode_rows: int | None = None,
    reference_returns: Returns | None = None,
    terminations: str | None = None,
    keep_jumps: bool = False,
    force: bool = False,
) -> str:
    """Publish and register the episodes of an `.npz` or HDF5 file, with labels. Returns the dataset's name."""
    if (card is None) == (env is None):
        raise StylebenchError("give either --card DATASET, or --env ID with at least one --criterion.")
    path, wanted, given = Path(file).expanduser(), _listed(criteria), _checked(reference_returns)
    base = None if card is None else find_card(card)
    storable = _stored_criteria([*(base.criteria if base else ()), *wanted])
    meaning = terminations and check_terminations(terminations)
    if layout not in (None, *LAYOUTS):
        raise unknown("layout", str(layout), LAYOUTS)
    rows = None if episode_rows is None else check_count("--episode-rows", episode_rows, MAX_STEPS)
    reading = Reading(_slice(columns), layout, rows)
    chosen = None if columns is None else f"{reading.columns.start or ''}:{reading.columns.stop or ''}"
    told = {"card": card, "env": env, "columns": chosen, "layout": layout, "episode-rows": rows}
    told = {key: value for key, value in {**told, "terminations": meaning}.items() if value is not None}
    command = _command(["import", str(path.absolute())], {"name": name, "keep-jumps": keep_jumps} | told, wanted, given)
    spec = _spec_of(base) if base else named_spec(str(env))
    with writing(name, force):
        meaning = meaning or (base.terminations if base else None)
        recording, meaning = read_file(path, spec, reading).checked(meaning, keep_jumps)
        returns = recording.reference_returns(*(given or (base.reference_returns if base else (None, None))))
        fields = {"name": name, "description": f"The episodes of {path.name}.", "plane": base and base.plane}
        fields |= {"terminations": meaning}
        recipe = {"source": path.name, "label_noise": 0.0, "seed": 0} | told
        _publish(recording, fields | {"criteria": storable, "reference_returns": returns}, recipe, command)
    return name


def _publish(recording: Recording, fields: dict[str, Any], recipe: dict[str, Any], command: str) -> None:
    with closing(make_env(recording.spec)) as env:
        keys = keys_of(nested_space(env))
    fields |= {"environment": recording.spec.id, "observation_keys": keys}
    fields["criteria"] = [criterion.on_columns(keys) for criterion in fields["criteria"]]
    card = parse(DatasetCard, fields, fields["name"])
    for criterion in card.criteria:
        for spec in (recording.made_in, recording.spec):
            check_layout(criterion, spec, recording.source)
    recording.compare_with_environment()
    describe_labels(publish(recording.trajectories, card, recording.spec, recipe, command))


def _command(words: list[str], options: dict[str, Any], criteria: list[CriterionLike], returns: Returns | None) -> str:
    words = ["stylebench", *words]
    for key, value in options.items():
        if value is not None and value is not False:
            words.append(f"--{key}" if value is True else f"--{key}={value}")
    words += [f"--criterion={each if isinstance(each, str | Path) else each.name}" for each in criteria]
    return shlex.join(words + (["--reference-returns", *map(str, returns)] if returns else []))


def _spec_of(card: DatasetCard) -> EnvSpec:
    return gym.spec(card.environment) if shipped_variant(card.name) else store.read_metadata(card.name).spec


def _slice(columns: str | slice | tuple[int, int] | None) -> slice:
    if isinstance(columns, slice) and columns.step is None:
        columns = columns.start, columns.stop
    text = ":".join("" if end is None else str(end) for end in columns) if isinstance(columns, tuple) else columns
    if not (match := re.fullmatch(r"\s*(-?\d+)?\s*:\s*(-?\d+)?\s*", ":" if text is None else str(text))):
        raise StylebenchError(f"--columns must be A:B, which keeps columns A to B - 1, not {columns!r}.")
    return slice(*(end and int(end) for end in match.groups()))


def _checked(returns: Returns | None) -> Returns | None:
    if returns is not None and not (len(returns) == 2 and np.isfinite(returns).all() and returns[0] < returns[1]):
        raise StylebenchError(
            f"--reference-returns must be two finite numbers, the first below the second, not {returns}."
        )
    return None if returns is None else plain(tuple(returns))


def _listed(criteria: CriterionLike | Iterable[CriterionLike]) -> list[CriterionLike]:
    return [criteria] if isinstance(criteria, CriterionLike) else list(criteria)


def _stored_criteria(wanted: list[CriterionLike]) -> list[Criterion]:
    if not wanted:
        raise StylebenchError("give at least one --criterion: a TOML file, module:name or a shipped card.")
    return [_storable(load_criterion(source)) for source in wanted]


def _storable(criterion: Criterion) -> Criterion:
    """A card is JSON, so it can only name a function, for evaluation to import later."""
    if criterion.parts:
        raise StylebenchError(f"store the parts of {criterion.name} one by one; `evaluate` can then combine them.")
    field = "function" if criterion.function else "signal"
    function: Any = getattr(criterion, field)
    if isinstance(function, str):
        return criterion
    module, name = getattr(function, "__module__", "__main__"), getattr(function, "__name__", "")
    if module == "__main__" or getattr(sys.modules.get(module), name, None) is not function:
        raise StylebenchError(
            f"criterion {criterion.name!r} cannot be stored with a dataset: its function must be a `def` at the "
            "top of an importable module, not a lambda or part of the running script."
        )
    return criterion.model_copy(update={field: f"{module}:{name}"})
