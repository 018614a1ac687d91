"""Videos of an archetype, a dataset's episode or a trained policy."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from PIL import Image, ImageDraw

from stylebench.criteria.criterion import label_index
from stylebench.data import store
from stylebench.data.registry import dataset_names, shipped_variant
from stylebench.envs.environment import find_environment
from stylebench.envs.rollout import prompted_episodes, reset_seeds
from stylebench.errors import StylebenchError, check_count, import_extra, unknown
from stylebench.files import atomic
from stylebench.generation.actors import load_actor
from stylebench.generation.archetypes import run_alone
from stylebench.generation.generate import load_dataset
from stylebench.generation.sac_recipe import load_recipe
from stylebench.methods.policy import load_policy
from stylebench.progress import bar
from stylebench.trajectory import Trajectory

FRAMES_PER_SECOND, COLUMNS, MOST_PANELS = 20, 4, 12

Films = dict[str, Iterator[np.ndarray]]  # by caption


def render(source: str, out: Path, labels: Sequence[str], episode: int, steps: int, size: int) -> None:
    if out.suffix.lower() not in (".gif", ".mp4"):
        raise StylebenchError(f"cannot tell the format of {out}. End it with .gif or .mp4.")
    encoder = import_extra("imageio_ffmpeg", "video") if out.suffix.lower() == ".mp4" else None
    check_count("--steps", steps, 1000)
    size = check_count("--size", size, 480, least=64) // 2 * 2  # H.264 needs even sides
    films = _films(source, labels, check_count("--episode", episode, 100_000, least=0), steps, size)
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


def _films(source: str, labels: Sequence[str], episode: int, steps: int, size: int) -> Films:
    if source.lower().endswith(".safetensors"):
        policy = load_policy(source)
        card, spec = policy.card, EnvSpec.from_json(policy.card.env_spec)
        prompts = [label_index(label, card.labels, card.prompts) for label in labels] or card.prompts
        runs = prompted_episodes(policy, spec, prompts[:MOST_PANELS], card.seed + episode, 1, steps)
        [seed] = reset_seeds(card.seed + episode, 1)
        return {card.labels[label]: _frames(spec, run[0], size, seed) for label, run in runs.items()}
    if labels:
        raise StylebenchError("--label prompts a trained policy; datasets and archetypes take none.")
    if shipped_variant(source) or store.exists(source):
        dataset = load_dataset(source)
        check_count("--episode", episode, len(dataset.episode_bounds) - 2, least=0)
        trajectory = next(islice(dataset.episodes(), episode, None))
        return {f"episode {episode}": _frames(dataset.metadata.spec, trajectory, size)}
    recipe = load_recipe()
    try:
        name = recipe.full_name(source)
    except StylebenchError:
        raise unknown("archetype, dataset or policy file", source, [*recipe.archetypes, *dataset_names()]) from None
    [trajectory] = run_alone(load_actor(name), recipe, 1, steps, episode)
    return {name: _frames(gym.spec(recipe.environment), trajectory, size)}


def _frames(spec: EnvSpec, trajectory: Trajectory, size: int, seed: int | None = None) -> Iterator[np.ndarray]:
    return find_environment(spec.id).frames(spec, trajectory, size, seed)


def _side_by_side(films: Films, size: int) -> Iterable[Image.Image]:
    """A film that ends early holds its last frame."""
    columns = min(len(films), COLUMNS)
    sheet = Image.new("RGB", (columns * size, -(-len(films) // columns) * size), "white")
    pen = ImageDraw.Draw(sheet)
    for shots in zip_longest(*films.values()):
        for index, (caption, frame) in enumerate(zip(films, shots, strict=True)):
            x, y = index % columns * size, index // columns * size
            if frame is not None:
                sheet.paste(Image.fromarray(frame).resize((size, size)), (x, y))
                pen.text((x + 8, y + 6), caption, "black", font_size=size // 14, stroke_width=2, stroke_fill="white")
        yield sheet.copy()
