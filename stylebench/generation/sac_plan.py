"""The phases that lead to each archetype: runner, then specialise, then handover."""

from stylebench.files import digest
from stylebench.generation.sac import Phase, checkpoint_path
from stylebench.generation.sac_recipe import Archetype, SacRecipe


def plan_phases(recipe: SacRecipe, names: list[str]) -> list[list[Phase]]:
    """Three rounds, in order. The phases of one round are independent of each other."""

    def phase(
        name: str,
        updates: int,
        archetype: Archetype | None = None,
        parent: Phase | None = None,
        lenders: tuple[Phase, ...] = (),
    ) -> Phase:
        # A phase's own length stays out of its key, so that raising it carries on from the checkpoint.
        goal = archetype and archetype.model_dump(exclude={"specialise_updates", "handover_updates"})
        upstream = [(lender.checkpoint.name, lender.updates) for lender in lenders]
        checkpoint = checkpoint_path(name, [recipe.environment, recipe.seed, recipe.sac.model_dump(), goal, upstream])
        seed = int(digest([recipe.seed, name]), 16) % 2**31
        return Phase(name, recipe.environment, checkpoint, seed, updates, archetype, parent, lenders)

    runner = phase("runner", recipe.runner_updates) if recipe.runner_updates else None
    runners = (runner,) if runner else ()
    specialists = {
        name: phase(
            f"specialise {name}",
            archetype.specialise_updates,
            archetype.model_copy(update={"ceiling": None}),
            runner,
            runners,
        )
        for name, archetype in recipe.archetypes.items()
    }
    everyone = tuple(specialists.values())
    finals = []
    for name in names:
        archetype = recipe.archetypes[name]
        finals.append(phase(f"handover {name}", archetype.handover_updates, archetype, specialists[name], everyone))
    return [list(runners), list(everyone), finals]
