"""Which datasets there are: the shipped cards, their variants, and whatever was published locally."""

import os
import re
import shlex
from typing import NamedTuple

from stylebench.data import store
from stylebench.data.cards import DatasetCard, shipped_cards
from stylebench.errors import StylebenchError, unknown
from stylebench.files import shipped
from stylebench.progress import notice
from stylebench.schema import read_toml

_VARIANT = re.compile(r"(?P<stem>.+?)(?:-e(?P<episodes>\d+))?(?:-s(?P<seed>\d+))?(?P<version>-v\d+)")


class Variant(NamedTuple):
    """A dataset's name, taken apart: `circle2d-inplace-e20-s1-v0` has 20 episodes and seed 1."""

    base: str
    episodes: int | None = None
    seed: int | None = None

    def __str__(self) -> str:
        stem, _, version = self.base.rpartition("-")
        marks = [f"{mark}{n}" for mark, n in (("e", self.episodes), ("s", self.seed)) if n is not None]
        return "-".join([stem, *marks, version])


def shipped_variant(name: str) -> Variant | None:
    """None unless a shipped recipe can make this dataset."""
    match = _VARIANT.fullmatch(name.strip().removeprefix(f"{store.NAMESPACE}/"))
    if match:
        numbers = [None if match[part] is None else int(match[part]) for part in ("episodes", "seed")]
        for card in shipped_cards().values():
            if match["stem"] + match["version"] in (card.name, *card.aliases):
                return Variant(card.name, *numbers)
    return None


def dataset_names() -> list[str]:
    return list(dict.fromkeys([*shipped_cards(), *store.local_names()]))


def find_card(name: str) -> DatasetCard:
    """The card of a dataset, which need not have been generated yet."""
    if variant := shipped_variant(name):
        return shipped_cards()[variant.base].model_copy(update={"name": str(variant), "aliases": ()})
    local = name.strip().removeprefix(f"{store.NAMESPACE}/")
    if not store.exists(local):
        refuse_file(name)
        raise unknown("dataset", name, dataset_names())
    return store.read_metadata(local).card


def refuse_file(name: str) -> None:
    if os.path.isfile(name) or name.strip().lower().endswith((".npz", ".h5", ".hdf5")):  # noqa: PTH113 (never raises)
        raise StylebenchError(
            f"{name} is a file, not a dataset. Make one of it first: stylebench import {shlex.quote(name)} "
            "--name NAME-v0, with --card DATASET or with --env ID --criterion C."
        )


def pinned_hashes() -> dict[str, str]:
    return read_toml(shipped("generators") / "content_hashes.toml")


def check_pinned(name: str, content_hash: str) -> None:
    """Only warns, because other data is still good for comparing one's own runs."""
    if (pinned := pinned_hashes().get(name, content_hash)) != content_hash:
        notice(
            f"warning: {name} has the hash {content_hash[:12]} here, and the benchmark's is {pinned[:12]}, so its "
            "scores cannot stand beside the leaderboard's. Install the versions in constraints.txt, and run: "
            f"stylebench generate {name} --force"
        )
