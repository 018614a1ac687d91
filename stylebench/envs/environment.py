"""What the benchmark asks of an environment, and how it finds the one for a Gymnasium id."""

import functools
import importlib.metadata
import inspect
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from stylebench.code.fingerprint import fingerprint
from stylebench.code.imports import import_object, is_users_module
from stylebench.envs import films
from stylebench.envs.batch import Batch, GymnasiumBatch, mujoco_abilities, played
from stylebench.errors import StylebenchError
from stylebench.progress import Progress, notice_once
from stylebench.schema import Strict, read_toml
from stylebench.trajectory import Trajectory

ENTRY_POINTS = "stylebench.environments"

PolicyFunction = Callable[[np.ndarray, np.ndarray], Any]  # (observations, labels) -> actions


class Features(NamedTuple):
    """What networks see under the `features` setting. Saved policies name them, so a change needs a new name."""

    name: str
    observation_size: int
    function: Callable[[np.ndarray], np.ndarray]
    inverse: Callable[[np.ndarray], np.ndarray] | None = None  # from the rows of one episode back to its observations


class Generator(Strict):
    """A table in a dataset's recipe, which says who acts."""

    step_infos: ClassVar[tuple[str, ...]] = ()  # those that go with steps, not with states

    @abstractmethod
    def run(self, episodes: int, steps: int, rng: np.random.Generator, progress: Progress) -> list[Trajectory]: ...


class Environment:
    """As it stands, any Gymnasium environment. A member overrides what it knows better."""

    id: ClassVar[str] = ""  # Gymnasium's
    signals: ClassVar[str] = ""  # the module of the functions that expect its observations, actions and rewards
    features: ClassVar[Features | None] = None
    controllers: ClassVar[Mapping[str, PolicyFunction]] = {}  # the scripted ceiling, by criterion
    generators: ClassVar[Mapping[str, type[Generator]]] = {}  # by the name of their table
    requirements: ClassVar[tuple[str, ...]] = ()  # the packages that make it, as pip takes them
    terminates: ClassVar[bool] = True  # False if only the time limit ends an episode
    # "failure", "success", or "either" if the info `is_success` tells. None leaves it to whoever brings the data.
    terminations: ClassVar[str | None] = None
    downloads: ClassVar[Mapping[str, str]] = {}  # how to get each dataset that a suite names and no recipe can make
    steps_per_second: ClassVar[float] = 15_000  # of a batch with a policy, on one core: roughly, for estimates

    def fits(self, spec: EnvSpec) -> bool:
        """Whether its methods hold for these arguments and wrappers."""
        return not spec.kwargs and not spec.additional_wrappers

    def make(self, spec: EnvSpec, **options: Any) -> gym.Env:
        try:
            for entry in entry_points(spec):
                if isinstance(entry, str):
                    import_object(entry)  # which looks in the current folder too
            if "mujoco" in sys.modules:  # it would print a deprecation on every load of a cheetah, and write a log file
                sys.modules["mujoco"].set_mju_user_warning(_mujoco_warning)
            return gym.make(spec, **options)
        except Exception as error:  # of anyone's code
            raise StylebenchError(f"cannot make the environment {spec.id}: {str(error).rstrip('.')}.") from error

    def batch(self, spec: EnvSpec, seeds: Sequence[int], endless: bool = False) -> Batch:
        """Episode i starts as `env.reset(seed=seeds[i])` would. An endless one carries on past its termination."""
        return GymnasiumBatch([self.make(spec) for _ in seeds], seeds, endless)

    def for_training(self, spec: EnvSpec) -> EnvSpec:
        """Where a learner may act. Scores come from `spec` itself, so this leaves out the scenes that it holds out."""
        return spec

    def for_imitation(self, spec: EnvSpec) -> EnvSpec:
        """With the rules of the state-only track, where those differ."""
        return spec

    def frames(self, spec: EnvSpec, trajectory: Trajectory, size: int, seed: int | None) -> Iterator[np.ndarray]:
        """RGB pictures. `seed` is that of the episode's reset, and None for a stored episode."""
        with closing(self.make(spec)) as env:
            drawn = "rgb_array" in env.metadata.get("render_modes", ())
            stateful = "start" in mujoco_abilities(env.unwrapped, env.reset(seed=0)[0])
        if drawn and (seed is not None or stateful):
            with suppress(gym.error.DependencyNotInstalled), closing(self.make(spec, render_mode="rgb_array")) as env:
                yield from films.posed(env, trajectory) if seed is None else films.replayed(env, trajectory, seed)
                return
            notice_once(f"{spec.id} needs a package to draw itself that is not installed, so this charts its columns.")
        yield from films.charted(trajectory, size)

    def signal_steps(self, parameters: Mapping[str, Any]) -> int | None:
        """Within how many steps a value of its `signals` is settled, given a card's parameters. None for all."""
        return None

    def derived_infos(self, trajectory: Trajectory) -> dict[str, np.ndarray]:
        """Those of its batch's infos that can be worked out for an episode that lacks them."""
        return {}

    def plain_twin(self, env: Any, actions: np.ndarray, seed: int) -> tuple[Trajectory, Trajectory] | None:
        """One episode as `env` reports it and as this environment would, or None if they are unrelated."""
        with closing(self.make(gym.spec(self.id))) as plain:
            shapes = [(each.observation_space.shape, each.action_space.shape) for each in (env, plain)]
            return (played(env, actions, seed), played(plain, actions, seed)) if shapes[0] == shapes[1] else None

    @functools.cached_property
    def presets(self) -> dict[str, Any]:
        """Another package's changes to our presets, from a presets.toml beside its code."""
        path = Path(inspect.getfile(type(self))).with_name("presets.toml")
        return read_toml(path) if path.exists() else {}


def _mujoco_warning(message: str) -> None:
    if "settotalmass" not in message:
        notice_once(f"MuJoCo: {message}")


@functools.cache
def environments() -> dict[str, Environment]:
    """By Gymnasium id: our folders, and other packages' entry points."""
    ours = [f"stylebench.envs.{path.parent.name}:environment" for path in Path(__file__).parent.glob("*/__init__.py")]
    theirs = [point.value for point in importlib.metadata.entry_points(group=ENTRY_POINTS)]
    return {environment.id: environment for environment in map(import_object, [*theirs, *sorted(ours)])}


def find_environment(wanted: str | EnvSpec) -> Environment:
    member = environments().get(wanted if isinstance(wanted, str) else wanted.id)
    if member and not isinstance(wanted, str):
        registered = gym.registry.get(wanted.id, wanted).entry_point
        return (
            member
            if member.fits(wanted) and (callable(registered) or registered == wanted.entry_point)
            else Environment()
        )
    return member or Environment()


def entry_points(spec: EnvSpec) -> list[Any]:
    return [spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)]


def make_env(spec: EnvSpec, **options: Any) -> Any:
    return find_environment(spec).make(spec, **options)


def environment_hash(spec: EnvSpec) -> list[str]:
    """Of the code that is a user's own: its entry point, its wrappers and its member."""
    make_env(spec).close()  # for its error, if it cannot be imported
    makers = [load_env_creator(entry) if isinstance(entry, str) else entry for entry in entry_points(spec)]
    code = [each for each in (*makers, type(find_environment(spec))) if each and is_users_module(each.__module__)]
    return list(map(fingerprint, code))


def requirements(spec: EnvSpec) -> list[str]:
    """What Minari needs to recover it: the member's own word, or else the packages of its entry point."""
    modules = str(spec.entry_point).partition(":")[0].split(".")
    if not (packages := list(find_environment(spec.id).requirements)):
        found = importlib.metadata.packages_distributions().get(modules[0], [])
        packages = [f"{name}>={importlib.metadata.version(name)}" for name in dict.fromkeys(found)]
        packages += ["mujoco"] if "mujoco" in modules else []
    ours = any(str(entry).startswith("stylebench.") for entry in entry_points(spec))
    return list(dict.fromkeys([*packages, "stylebench"] if ours else packages))


def find_features(environment: str, observation_size: int) -> Features | None:
    features = find_environment(environment).features
    return features if features and features.observation_size == observation_size else None


def features_named(name: str) -> Features:
    for features in (each.features for each in environments().values()):
        if features and features.name == name:
            return features
    raise StylebenchError(f"no environment has the features {name!r}. Install the package that brings them.")
