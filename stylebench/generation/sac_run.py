"""`archetypes train`: run the phases side by side, then export each actor with its card. Needs the `sac` extra."""

import multiprocessing
import os
from pathlib import Path
from typing import Any
from unittest.mock import patch

from stylebench.engine.hardware import default_workers, find_hardware
from stylebench.generation import sac
from stylebench.generation.actors import Actor, save_actor
from stylebench.generation.archetypes import measure
from stylebench.generation.sac_plan import plan_phases
from stylebench.generation.sac_recipe import SacRecipe
from stylebench.machine import follow_parent, versions
from stylebench.progress import Bars


def train_archetypes(recipe: SacRecipe, names: list[str], out: Path, device: str, jobs: int | None) -> None:
    environment = find_hardware(device, jobs).environment(worker=0)
    rounds = plan_phases(recipe, names)
    workers = min(jobs or default_workers(), len(recipe.archetypes))
    context = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, environment, clear=True):
        pool = context.Pool(workers, follow_parent)
    with pool, Bars() as bars:
        for settings, phases in rounds:
            longest_first = sorted(phases, key=lambda phase: -phase.updates)
            work = pool.starmap_async(sac.train, [(p, settings) for p in longest_first], chunksize=1)
            while not work.ready():
                work.wait(2)
                for phase in phases:
                    bars.update(phase.name, sac.updates_done(phase) / phase.updates)
            work.get()
            for phase in phases:
                bars.remove(phase.name)
    for name, phase in zip(names, rounds[-1][1], strict=True):
        saved = sac.read_checkpoint(phase.checkpoint)
        handover_updates = saved["done"] if recipe.archetypes[name].handover_updates else 0
        export(name, sac.actor_weights(saved), recipe, handover_updates, out)


def export(name: str, weights: dict[str, Any], recipe: SacRecipe, handover_updates: int, out: Path) -> None:
    archetype = recipe.archetypes[name]
    updates = {
        "runner": recipe.runner_updates,
        "specialise": archetype.specialise_updates,
        "handover": handover_updates,
    }
    card = {
        "name": name,
        "goal": archetype.model_dump(exclude={"specialise_updates", "handover_updates"}, exclude_none=True),
        "seed": recipe.seed,
        "sac": recipe.sac.model_dump(exclude_none=True),
        "handover": recipe.handover.model_dump(exclude_none=True),
        "updates": updates,
        "environment_steps": sum(updates.values()) * recipe.sac.steps_per_update,
        "measured": measure(Actor(weights), recipe, name),
        "versions": versions("stable-baselines3", "torch", "gymnasium", "mujoco"),
    }
    save_actor(name, weights, card, out)
