"""The phases that lead to each archetype: a runner if the recipe has one, then specialise, then handover."""

from stylebench.files import digest
from stylebench.generation.sac import Phase, checkpoint_path
from stylebench.generation.sac_recipe import Archetype, SacRecipe, SacSettings


def plan_phases(recipe: SacRecipe, names: list[str]) -> list[tuple[SacSettings, list[Phase]]]:
    """Three rounds, in order. The phases of one round are independent of each other."""

    def phase(
        name: str,
        settings: SacSettings,
        updates: int,
        archetype: Archetype | None = None,
        parent: Phase | None = None,
        lenders: tuple[Phase, ...] = (),
    ) -> Phase:
        # A phase's own length stays out of its key, so that raising it carries on from the checkpoint.
        goal = archetype and archetype.model_dump(exclude={"specialise_updates", "handover_updates"})
        upstream = [(lender.checkpoint.name, lender.updates) for lender in lenders]
        checkpoint = checkpoint_path(name, [recipe.environment, recipe.seed, settings.model_dump(), goal, upstream])
        seed = int(digest([recipe.seed, name]), 16) % 2**31
        return Phase(name, recipe.environment, checkpoint, seed, updates, archetype, parent, lenders)

    runner = phase("runner", recipe.sac, recipe.runner_updates) if recipe.runner_updates else None
    runners = (runner,) if runner else ()
    specialists = {}
    for name, archetype in recipe.archetypes.items():
        goal = archetype.model_copy(update={"ceiling": None})
        specialists[name] = phase(f"specialise {name}", recipe.sac, goal.specialise_updates, goal, runner, runners)
    everyone = tuple(specialists.values())
    late = recipe.sac.model_copy(update=recipe.handover.model_dump(exclude_none=True))
    finals = []
    for name in names:
        archetype = recipe.archetypes[name]
        handover = phase(f"handover {name}", late, archetype.handover_updates, archetype, specialists[name], everyone)
        finals.append(handover if handover.updates else specialists[name])
    return [(recipe.sac, list(runners)), (recipe.sac, list(everyone)), (late, finals)]
