"""A local Minari dataset that may be anyone's, from any version that Minari still reads."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.dataset.minari_storage import MinariStorage
from minari.storage.datasets_root_dir import get_dataset_path

from stylebench.data.arrays import Arrays, flatten
from stylebench.data.foreign.episodes import as_states, as_trajectories
from stylebench.data.foreign.limits import check_size
from stylebench.data.foreign.recording import Recording
from stylebench.data.foreign.specs import REMEDY, named_spec, read_spec, usable
from stylebench.data.registry import refuse_file
from stylebench.envs.environment import make_env
from stylebench.envs.nested import flat_rows, nested_space
from stylebench.errors import StylebenchError, unknown
from stylebench.progress import notice


class ForeignDataset:
    """Not `minari.load_dataset`, which fails on some specs that older versions of Gymnasium wrote."""

    def __init__(self, minari_id: str, environment: str | None = None, alternatives: Iterable[str] = ()) -> None:
        """`alternatives` are the other names that its caller takes, to suggest after a misspelling."""
        self.id, folder = minari_id, get_dataset_path(minari_id) / "data"
        if not folder.is_dir():
            refuse_file(minari_id)
            raise unknown("local Minari dataset", minari_id, [*_local_ids(), *alternatives])
        if not (folder / "metadata.json").exists() and (folder / "main_data.hdf5").exists():
            raise StylebenchError(
                f"{minari_id} has no metadata.json, as in the layout of Minari 0.4, which Minari {minari.__version__} "
                f"does not read. Fetch its newer form with `minari download {minari_id} --force`, or save its steps "
                "as a flat file for `stylebench import`."
            )
        with self._reading():
            self._fields = fields = MinariStorage.read_raw_metadata(folder)
            if (version := fields["minari_version"]) not in minari.supported_dataset_versions:
                raise StylebenchError(
                    f"{minari_id} is from Minari {version}, which Minari {minari.__version__} cannot read."
                )
            texts = [] if environment else filter(None, (fields.get("env_spec"), fields.get("eval_env_spec")))
            recorded = [named_spec(environment)] if environment else list(map(read_spec, texts))
            self._storage = MinariStorage.read(folder)
            self.episodes, steps = int(fields["total_episodes"]), int(fields["total_steps"])
        if not self.episodes:
            raise StylebenchError(f"{minari_id} has no episodes.")
        if not recorded:
            raise StylebenchError(f"{minari_id} names no environment, so no policy could be evaluated on it. {REMEDY}")
        self._recorded, self.spec = recorded[0], usable(minari_id, recorded[-1])
        with closing(make_env(self.spec)) as env:
            self._nested, width = nested_space(env), env.observation_space.shape[0]
        check_size(minari_id, steps, self.episodes, steps * (width + gym.spaces.flatdim(env.action_space)))
        self._made_in = self.spec if recorded[0] == recorded[-1] else self._collecting_spec()
        if fields.get("env_spec"):  # whatever stands in for that environment, its own limit applied to the data
            with suppress(ValueError, KeyError):
                limit = json.loads(fields["env_spec"])["max_episode_steps"]
                self._made_in = replace(self._made_in, max_episode_steps=limit)

    def recording(self) -> Recording:
        trajectories, spec = as_trajectories(self.id, self._read(self.episodes), self.spec, self._recorded)
        authors = self._fields.get("author") or []
        names = [authors] if isinstance(authors, str) else sorted(map(str, authors))
        return Recording(self.id, trajectories, spec, self._made_in, ", ".join(names))

    def states(self, count: int) -> tuple[list[np.ndarray], EnvSpec]:
        """Of its first episodes."""
        return as_states(self.id, self._read(count), self.spec)

    def reference_score(self, key: str) -> float | None:
        value: Any = self._fields.get(key)
        try:
            return None if value is None else float(value)
        except (TypeError, ValueError):
            raise StylebenchError(f"{self.id} has {value!r} as its {key}. Give --reference-returns LOW HIGH.") from None

    def _collecting_spec(self) -> EnvSpec:
        """No policy runs in it, so it need not be there."""
        try:
            return usable(self.id, self._recorded)
        except StylebenchError as error:
            notice(
                f"Warning: taking the data to be that of {self.spec.id}, the evaluation environment, because {error}"
            )
            return self.spec

    def _read(self, count: int) -> list[Arrays]:
        episodes, values = [], 0
        with self._reading():
            for episode in self._storage.get_episodes(range(count)):
                if isinstance(episode["observations"], dict | tuple):
                    episode["observations"] = self._flattened(episode["observations"])
                episodes.append(flatten(episode))
                values += sum(rows.size for rows in episodes[-1].values())
                check_size(self.id, values=values)  # the metadata does not count infos
        return episodes

    def _flattened(self, observations: Any) -> np.ndarray:
        if self._nested is None:
            raise StylebenchError(f"the observations of {self.id} have keys, and those of {self.spec.id} have none.")
        return flat_rows(self._nested, observations)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except StylebenchError:
            raise
        except ImportError as error:
            stored_as = f"{self.id} is stored as {self._fields.get('data_format')}"
            raise StylebenchError(f"{stored_as}, and Minari needs another package to read that: {error}") from None
        except Exception as error:  # Minari checks little, and so fails in many ways
            raise StylebenchError(
                f"{self.id} is damaged, or not in a form that Minari reads ({type(error).__name__}: {error}). "
                "Download or record it again."
            ) from error


def _local_ids() -> list[str]:
    """Not Minari's list, which one stray folder breaks."""
    root = get_dataset_path()
    ids = (path.parents[1].relative_to(root).as_posix() for path in root.rglob("data/metadata.json"))
    return sorted(name for name in ids if not name.startswith("."))
