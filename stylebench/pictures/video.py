"""Videos of an archetype, a dataset's episode or a trained policy."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat, zip_longest
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from PIL import Image, ImageDraw

from stylebench.code.seeding import seeded
from stylebench.criteria.criterion import label_index
from stylebench.data import store
from stylebench.data.names import shipped_variant
from stylebench.data.registry import dataset_names
from stylebench.envs.environment import find_environment
from stylebench.envs.rollout import make_batch, prompted_episodes, reset_seeds, run_policy
from stylebench.errors import StylebenchError, check_count, import_extra, unknown
from stylebench.files import atomic
from stylebench.generation.actors import load_actor, shipped_folder
from stylebench.generation.archetypes import run_alone
from stylebench.generation.generate import load_dataset
from stylebench.generation.sac_recipe import load_recipe
from stylebench.methods.pretrained import pretrained_files
from stylebench.pictures.subject import Subject
from stylebench.progress import bar, notice
from stylebench.trajectory import Trajectory

FRAMES_PER_SECOND, COLUMNS, MOST_PANELS = 20, 4, 12

Film = Iterator[tuple[np.ndarray, str]]  # frames, each with its caption


class Prompting(NamedTuple):
    """Of a trained policy."""

    labels: Sequence[str]  # a panel for each
    schedule: str | None  # or one panel, with these in turn


def render(source: str | Subject, out: Path, prompting: Prompting, episode: int, steps: int, size: int) -> None:
    if out.suffix.lower() not in (".gif", ".mp4"):
        raise StylebenchError(f"cannot tell the format of {out}. End it with .gif or .mp4.")
    encoder = import_extra("imageio_ffmpeg", "video") if out.suffix.lower() == ".mp4" else None
    check_count("--steps", steps, 1000)
    size = check_count("--size", size, 480, least=64) // 2 * 2  # H.264 needs even sides
    check_count("--episode", episode, 100_000, least=0)
    if isinstance(source, Subject):
        films = _prompted_films(source, prompting, episode, steps, size)
    else:
        films = _stored_films(source, episode, steps, size)
    with bar("Rendering") as progress:
        pictures = []
        for picture in islice(_side_by_side(films, size), steps):
            pictures.append(picture if encoder else picture.quantize(64, dither=Image.Dither.NONE))
            progress(len(pictures) / steps)
    with atomic(out) as draft:
        if encoder:
            writer = encoder.write_frames(str(draft), pictures[0].size, fps=FRAMES_PER_SECOND, macro_block_size=2)
            for content in (None, *(picture.tobytes() for picture in pictures)):
                writer.send(content)
            writer.close()
        else:
            pictures[0].save(
                draft, save_all=True, append_images=pictures[1:], duration=1000 / FRAMES_PER_SECOND, loop=0
            )


def _prompted_films(subject: Subject, prompting: Prompting, episode: int, steps: int, size: int) -> list[Film]:
    card = subject.card
    if prompting.schedule is not None:
        return [_scheduled(subject, prompting, card.seed + episode, steps, size)]
    prompts = [label_index(label, card.labels, card.prompts) for label in prompting.labels] or card.prompts
    if len(prompts) > MOST_PANELS:
        notice(f"Only the first {MOST_PANELS} of the {len(prompts)} prompts are filmed. Choose others with --label.")
    runs = prompted_episodes(subject.policy, subject.spec, prompts[:MOST_PANELS], card.seed + episode, 1, steps)
    [seed] = reset_seeds(card.seed + episode, 1)
    return [_film(subject.spec, run[0], size, repeat(card.labels[label]), seed) for label, run in runs.items()]


def _stored_films(source: str, episode: int, steps: int, size: int) -> list[Film]:
    """Of a dataset or an archetype."""
    if shipped_variant(source) or store.exists(source.removeprefix(f"{store.NAMESPACE}/")):
        dataset = load_dataset(source)
        check_count("--episode", episode, len(dataset.episode_bounds) - 2, least=0)
        trajectory = next(islice(dataset.episodes(), episode, None))
        return [_film(dataset.metadata.spec, trajectory, size, repeat(f"episode {episode}"))]
    body, _, short = source.rpartition("/")
    try:
        recipe = load_recipe(body=body or None)
        name = recipe.full_name(short)
    except StylebenchError:
        known = [*load_recipe().archetypes, *dataset_names(), *pretrained_files()]
        raise unknown("archetype, dataset or policy", source, known) from None
    [trajectory] = run_alone(load_actor(name, shipped_folder(body or None)), recipe, 1, steps, episode)
    return [_film(gym.spec(recipe.environment), trajectory, size, repeat(name))]


def _scheduled(subject: Subject, prompting: Prompting, seed: int, steps: int, size: int) -> Film:
    if prompting.labels:
        raise StylebenchError("give --label or --schedule, not both.")
    (policy, card, criterion), spec = subject, subject.spec
    if criterion is None:
        raise StylebenchError("--schedule labels each frame, so give the policy's own criterion with --criterion.")
    turns = [label_index(word.strip(), card.labels, card.prompts) for word in str(prompting.schedule).split(",")]
    if len(turns) > steps:
        raise StylebenchError(f"--schedule has {len(turns)} prompts for {steps} steps. Raise --steps.")
    prompts = np.array(turns)[np.arange(steps) * len(turns) // steps]
    [reset] = reset_seeds(seed, 1)
    with seeded(seed, 1):
        batch = make_batch(spec, [reset], infos=subject.reads_infos)
        [episode] = run_policy(policy, spec, batch, prompts[None], seed)
    pairs = zip(prompts, criterion(episode), strict=False)
    return _film(spec, episode, size, (f"prompt: {card.labels[z]}\nlabel: {card.labels[y]}" for z, y in pairs), reset)


def _film(spec: EnvSpec, trajectory: Trajectory, size: int, captions: Iterable[str], seed: int | None = None) -> Film:
    return zip(find_environment(spec).frames(spec, trajectory, size, seed), captions, strict=False)


def _side_by_side(films: list[Film], size: int) -> Iterable[Image.Image]:
    """A film that ends early holds its last frame."""
    columns = min(len(films), COLUMNS)
    sheet = Image.new("RGB", (columns * size, -(-len(films) // columns) * size), "white")
    pen = ImageDraw.Draw(sheet)
    for shots in zip_longest(*films):
        for index, (frame, caption) in ((index, shot) for index, shot in enumerate(shots) if shot):
            x, y = index % columns * size, index // columns * size
            sheet.paste(Image.fromarray(frame).resize((size, size)), (x, y))
            pen.text((x + 8, y + 6), caption, "black", font_size=size // 14, stroke_width=2, stroke_fill="white")
        yield sheet.copy()
