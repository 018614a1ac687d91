"""The settings of a run: a preset, then the algorithm's own, then the user's."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from stylebench.criteria.criterion import Criterion
from stylebench.errors import StylebenchError, unknown
from stylebench.files import digest, shipped
from stylebench.learning.relabelling import Mixture
from stylebench.schema import Strict, lowercase, parse, read_toml

MAX_STEPS = 100_000_000
MAX_EPISODES = 100

Steps = Annotated[int, Field(ge=1, le=MAX_STEPS, strict=True)]
Width = Annotated[int, Field(ge=1, le=4096, strict=True)]
Expectile = Annotated[float, Field(gt=0, lt=1)]


def _same_as_none(value: Any) -> Any:
    return None if lowercase(value) == "same" else value


def _as_layers(value: Any) -> Any:
    return [value] if isinstance(value, int) else value


Layers = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8), BeforeValidator(_as_layers)]


def parse_mixture(text: str) -> Mixture:
    """`random`, or shares such as `current:0.2+random:0.8`."""
    shares = {}
    for part in text.split("+"):
        name, _, share = (word.strip() for word in part.partition(":"))
        if name not in Mixture._fields or name in shares:
            raise ValueError("give default, current, future, random, or a mixture such as current:0.2+random:0.8")
        shares[name] = float(share or 1)
    if not all(share >= 0 for share in shares.values()) or abs(sum(shares.values()) - 1) > 1e-6:
        raise ValueError("the shares of a mixture must be positive and sum to 1")
    return Mixture(**shares)


def _check_relabel(text: str) -> str:
    if text != "default":
        parse_mixture(text)
    return text


class Settings(Strict):
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES, strict=True)]
    hidden: Layers
    label_size: Width
    batch_size: Width
    learning_rate: float = Field(gt=0)
    decay_all: bool
    critic_steps: Steps
    estimator_steps: Steps
    policy_steps: Steps
    discount: float = Field(ge=0, lt=1)
    expectile: Expectile
    task_expectile: Annotated[Expectile | None, BeforeValidator(_same_as_none)]
    polyak: float = Field(gt=0, le=1)
    beta: float = Field(ge=0)
    max_weight: float = Field(ge=1, le=1e9)
    estimator: Annotated[Literal["ind", "mine", "sigmoid", "softmax"], BeforeValidator(lowercase)]
    relabel: Annotated[str, BeforeValidator(lowercase), AfterValidator(_check_relabel)]
    standardise: bool
    draw_by_weight: bool
    bootstrap_truncations: bool
    label_heads: bool
    features: bool
    normalise: bool
    q_gradient: float = Field(ge=0)
    task_weight: float = Field(ge=0)

    def for_criterion(self, criterion: Criterion) -> "Settings":
        return self.model_copy(update={"relabel": criterion.relabel}) if self.relabel == "default" else self


def read_preset(name: str, scopes: Sequence[str] = (), track: str = "presets") -> dict[str, Any]:
    """Every setting, and the default number of `seeds`."""
    presets = read_toml(shipped("baselines") / f"{track}.toml")
    if name not in presets:
        raise unknown("preset", name, presets)
    return _on(scopes, presets["paper"]) | _on(scopes, presets[name])


def read_changes(name: str, **everywhere: Any) -> dict[str, Any]:
    """Settings that several shipped algorithms share, with changes to them on every environment."""
    changes = read_toml(shipped("baselines") / f"{name}.toml")
    return {
        key: value | everywhere if isinstance(value, dict) else value for key, value in changes.items()
    } | everywhere


def _on(scopes: Sequence[str], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A table that is named after an environment or a dataset applies there alone. The later scope wins."""
    common = {
        key: value for key, value in settings.items() if key in Settings.model_fields or not isinstance(value, dict)
    }
    return common | {key: value for scope in scopes for key, value in settings.get(scope, {}).items()}


def preset_hash(name: str, scopes: Sequence[str]) -> str:
    """Of what it changes from `paper`, so that a new setting leaves the hash alone unless the preset uses it."""
    paper = read_preset("paper")
    return digest({key: value for key, value in read_preset(name, scopes).items() if value != paper[key]})


def resolve(preset: str, scopes: Sequence[str], *changes: Mapping[str, Any]) -> Settings:
    fields = read_preset(preset, scopes)
    del fields["seeds"]
    for change in (_on(scopes, each) for each in changes):
        for key in change:
            if key not in Settings.model_fields:
                raise unknown("setting", key, Settings.model_fields)
        fields |= change
    return parse(Settings, fields, "settings")


def normalise(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Checked, and in one spelling, so that `beta=1` and `beta=1.0` name the same run."""
    return resolve("paper", (), overrides).model_dump(mode="json", include=set(overrides))


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """From the KEY=VALUE words of `--set`."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise StylebenchError(f"--set takes KEY=VALUE, as in --set beta=1, not {assignment!r}.")
        key, value = key.lower().replace("-", "_"), _parse_value(text)
        if overrides.setdefault(key, value) != value:
            raise StylebenchError(f"--set gives {key} two values. Run the command once for each.")
    return overrides


def _parse_value(text: str) -> Any:
    with suppress(ValueError, OverflowError):
        number = float(text)
        return int(number) if number == int(number) else number
    with suppress(ValueError):
        return json.loads(f"[{text.strip('[]()').rstrip(',')}]" if "," in text else text)
    return text
