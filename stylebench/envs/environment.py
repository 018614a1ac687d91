"""What the benchmark asks of an environment, and how it finds the one for a Gymnasium id."""

import functools
import importlib.metadata
import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from stylebench.code.fingerprint import fingerprint
from stylebench.code.imports import import_object, is_users_module
from stylebench.envs import opengl
from stylebench.envs.batch import Batch, GymnasiumBatch
from stylebench.errors import StylebenchError
from stylebench.progress import Progress
from stylebench.schema import Strict, read_toml
from stylebench.trajectory import Trajectory

ENTRY_POINTS = "stylebench.environments"

PolicyFunction = Callable[[np.ndarray, np.ndarray], Any]  # (observations, labels) -> actions


class Features(NamedTuple):
    """What networks see under the `features` setting. Saved policies name them, so a change needs a new name."""

    name: str
    observation_size: int
    function: Callable[[np.ndarray], np.ndarray]


class Generator(Strict):
    """A table in a dataset's recipe, which says who acts."""

    step_infos: ClassVar[tuple[str, ...]] = ()  # those that go with steps, not with states

    @abstractmethod
    def run(self, episodes: int, steps: int, rng: np.random.Generator, progress: Progress) -> list[Trajectory]: ...


class Environment:
    """As it stands, any Gymnasium environment. A member overrides what it knows better."""

    id: ClassVar[str] = ""  # Gymnasium's
    features: ClassVar[Features | None] = None
    controllers: ClassVar[Mapping[str, PolicyFunction]] = {}  # the scripted ceiling, by criterion
    generators: ClassVar[Mapping[str, type[Generator]]] = {}  # by the name of their table
    requirements: ClassVar[tuple[str, ...]] = ()  # the packages that make it, as pip takes them

    def fits(self, spec: EnvSpec) -> bool:
        """Whether its methods hold for these arguments and wrappers."""
        return not spec.kwargs and not spec.additional_wrappers

    def make(self, spec: EnvSpec, **options: Any) -> gym.Env:
        try:
            return gym.make(spec, **options)
        except (gym.error.Error, ImportError) as error:
            raise StylebenchError(f"cannot make the environment {spec.id}: {error}") from error

    def batch(self, spec: EnvSpec, seeds: Sequence[int], endless: bool = False) -> Batch:
        """Episode i starts as `env.reset(seed=seeds[i])` would. An endless one carries on past its termination."""
        return GymnasiumBatch([self.make(spec) for _ in seeds], seeds, endless)

    def frames(self, spec: EnvSpec, trajectory: Trajectory, size: int, seed: int | None) -> Iterator[np.ndarray]:
        """RGB pictures. This replays the actions, and so needs the `seed` of the episode's reset."""
        if seed is None:
            raise StylebenchError(f"stored episodes of {spec.id} cannot be drawn; a trained policy can.")
        with closing(self.make(spec, render_mode="rgb_array")) as env:
            env.reset(seed=seed)
            for action in trajectory.actions:
                env.step(action)
                yield opengl.picture(env)

    @functools.cached_property
    def presets(self) -> dict[str, Any]:
        """Its changes to the methods' presets, from a presets.toml beside its code."""
        path = Path(inspect.getfile(type(self))).with_name("presets.toml")
        return read_toml(path) if path.exists() else {}


@functools.cache
def environments() -> dict[str, Environment]:
    """By Gymnasium id: our folders, and other packages' entry points."""
    ours = [f"stylebench.envs.{path.parent.name}:environment" for path in Path(__file__).parent.glob("*/__init__.py")]
    theirs = [point.value for point in importlib.metadata.entry_points(group=ENTRY_POINTS)]
    return {environment.id: environment for environment in map(import_object, [*theirs, *sorted(ours)])}


def find_environment(wanted: str | EnvSpec) -> Environment:
    member = environments().get(wanted if isinstance(wanted, str) else wanted.id)
    return member if member and (isinstance(wanted, str) or member.fits(wanted)) else Environment()


def make_env(spec: EnvSpec, **options: Any) -> Any:
    return find_environment(spec).make(spec, **options)


def environment_hash(spec: EnvSpec) -> list[str]:
    """Of the code that is a user's own: its entry point, its wrappers and its member."""
    make_env(spec).close()  # for its error, if it cannot be imported
    sources = [spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)]
    makers = [load_env_creator(source) if isinstance(source, str) else source for source in sources]
    code = [each for each in (*makers, type(find_environment(spec))) if each and is_users_module(each.__module__)]
    return list(map(fingerprint, code))


def requirements(spec: EnvSpec) -> list[str]:
    """What Minari needs to recover it: the member's own word, or else the packages of its entry point."""
    modules = str(spec.entry_point).partition(":")[0].split(".")
    if not (packages := list(find_environment(spec.id).requirements)):
        found = importlib.metadata.packages_distributions().get(modules[0], [])
        packages = [f"{name}>={importlib.metadata.version(name)}" for name in dict.fromkeys(found)]
        packages += ["mujoco"] if "mujoco" in modules else []
    return packages


def find_features(environment: str, observation_size: int) -> Features | None:
    features = find_environment(environment).features
    return features if features and features.observation_size == observation_size else None


def features_named(name: str) -> Features:
    for features in (each.features for each in environments().values()):
        if features and features.name == name:
            return features
    raise StylebenchError(f"no environment has the features {name!r}. Install the package that brings them.")
