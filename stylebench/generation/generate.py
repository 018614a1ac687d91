"""Generating datasets from recipes, on request or when one is first needed."""

import shlex
from collections.abc import Iterable
from pathlib import Path

import gymnasium as gym

from stylebench.data import staging, store
from stylebench.data.cards import CriterionLike, is_toml, shipped_cards
from stylebench.data.dataset import Dataset, labels_of, open_dataset, refresh_labels
from stylebench.data.names import Variant, shipped_variant
from stylebench.data.registry import check_pinned, download_advice, find_card
from stylebench.errors import StylebenchError, check_count, unknown
from stylebench.files import shipped
from stylebench.generation.publish import publish
from stylebench.generation.recipes import MAX_EPISODES, MAX_SEED, Recipe, read_recipe
from stylebench.progress import bar, notice


def generate(dataset: str | Path, *, episodes: int | None = None, seed: int | None = None, force: bool = False) -> str:
    """Generate a shipped dataset, or that of a recipe file, unless it exists. Returns its name."""
    name, recipe, command = find_recipe(dataset, episodes, seed)
    fields = recipe.model_dump(mode="json", exclude_none=True)
    with staging.locked(store.folder(name)):
        if store.exists(name) and not force:
            if open_dataset(name).metadata.recipe != fields:
                raise StylebenchError(f"{name} exists, but came from another recipe. Add --force to replace it.")
            notice(f"{name} exists already; `stylebench generate --force` generates it again.")
            return name
        with bar(f"Generating {name}") as progress:
            trajectories = recipe.trajectories(progress)
        base = recipe.base_card
        about = f"Generated from the recipe {Path(dataset).name}." if is_toml(dataset) else base.description
        card = base.model_copy(update={"name": name, "aliases": (), "description": recipe.description or about})
        check_pinned(name, publish(trajectories, card, gym.spec(card.environment), fields, command).content_hash)
    return name


def find_recipe(dataset: str | Path, episodes: int | None, seed: int | None) -> tuple[str, Recipe, str]:
    """The dataset's name, its recipe, and the command that generates it."""
    if is_toml(dataset):
        path = Path(dataset)
        variant = Variant(store.check_name(path.stem))
        if shipped_variant(path.stem):
            raise StylebenchError(f"{path.stem} is the name of a shipped dataset. Give {path} another name.")
    elif found := shipped_variant(str(dataset)):
        variant, path = found, shipped("generators") / f"{found.base}.toml"
    elif store.exists(str(dataset)):
        raise StylebenchError(f"{dataset} is not a shipped dataset. Give the recipe file or the `annotate` command.")
    elif advice := download_advice(str(dataset)):
        raise StylebenchError(f"{dataset} cannot be generated. {advice}")
    else:
        raise unknown("dataset", str(dataset), shipped_cards())
    default = read_recipe(path)
    episodes, seed = variant.episodes if episodes is None else episodes, variant.seed if seed is None else seed
    changes = {}
    if episodes is not None and episodes != default.episodes:
        changes["episodes"] = check_count("--episodes", episodes, MAX_EPISODES)
    if seed is not None and seed != default.seed:
        changes["seed"] = check_count("--seed", seed, MAX_SEED, least=0)
    name = str(Variant(variant.base, **changes))
    words = [str(path.absolute()), *(f"--{key}={n}" for key, n in changes.items())] if is_toml(dataset) else [name]
    return name, read_recipe(path, **changes), shlex.join(["stylebench", "generate", *words])


def load_dataset(name: str, criteria: Iterable[CriterionLike] = ()) -> Dataset:
    """A dataset as flat arrays, generated first if need be. `criteria` adds labels of one's own."""
    card = find_card(name)
    dataset = open_dataset(card.name if store.exists(card.name) else generate(card.name))
    refresh_labels(dataset)
    for wanted in [criteria] if isinstance(criteria, CriterionLike) else criteria:
        criterion = card.criterion(wanted)
        dataset.labels[criterion.name] = labels_of(dataset, criterion)
        dataset.criteria[criterion.name] = criterion
    return dataset
