"""Which datasets there are: the shipped cards, their variants, and whatever was published locally."""

import os
import shlex

from stylebench.data import store
from stylebench.data.cards import DatasetCard, shipped_cards
from stylebench.data.names import shipped_variant, stored_name
from stylebench.envs.environment import environments
from stylebench.errors import StylebenchError, unknown
from stylebench.files import shipped
from stylebench.progress import notice
from stylebench.schema import read_toml


def dataset_names() -> list[str]:
    return list(dict.fromkeys([*shipped_cards(), *store.local_names()]))


def find_card(name: str) -> DatasetCard:
    """The card of a dataset, which need not have been generated yet."""
    if variant := shipped_variant(name):
        return shipped_cards()[variant.base].model_copy(update={"name": str(variant), "aliases": ()})
    local = stored_name(name)
    if not store.exists(local):
        refuse_file(name)
        if advice := download_advice(local):
            raise StylebenchError(f"{local} is not here, and cannot be generated. {advice}")
        raise unknown("dataset", name, dataset_names())
    return store.read_metadata(local).card


def download_advice(name: str) -> str | None:
    return next((each.downloads[name] for each in environments().values() if name in each.downloads), None)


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
