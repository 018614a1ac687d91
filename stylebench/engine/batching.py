"""Which stages train together. No stage shares a program with one that it needs, and no batches wait in a ring."""

from stylebench.engine.hardware import Hardware
from stylebench.engine.stage import Stage, StageBatch


def make_batches(stages: list[Stage], hardware: Hardware) -> list[StageBatch]:
    """Each of `stages` comes after those that it needs, and so does each batch."""
    followers: dict[str, list[Stage]] = {stage.key: [] for stage in stages if stage.colocated}
    leaders = []
    for stage in stages:
        leader = next((needed.key for needed in stage.needs.values() if needed.key in followers), None)
        if leader:
            followers[leader].append(stage)
        else:
            leaders.append(stage)
    batches = []
    for alike in _rounds(leaders):
        most = min(map(hardware.most_together, alike))
        for members in _even_parts(alike, most):
            batches.append(members + [stage for member in members for stage in followers.get(member.key, [])])
    return _in_order(batches, stages)


def _rounds(stages: list[Stage]) -> list[list[Stage]]:
    """Stages of one shape that need only earlier rounds. Where it can, a shape waits until all of it is ready."""
    waiting: dict[object, list[Stage]] = {}
    for stage in stages:
        waiting.setdefault(stage.shape, []).append(stage)
    unplaced = {stage.key for stage in stages}

    def is_ready(stage: Stage) -> bool:
        return unplaced.isdisjoint(needed.key for needed in stage.needs.values())

    rounds = []
    while unplaced:
        whole = [alike for alike in waiting.values() if alike and all(map(is_ready, alike))]
        if whole:
            chosen = whole
        else:
            first = next(stage for stage in stages if stage.key in unplaced)
            chosen = [list(filter(is_ready, waiting[first.shape]))]
        rounds += chosen
        unplaced -= {stage.key for alike in chosen for stage in alike}
        waiting = {shape: [stage for stage in alike if stage.key in unplaced] for shape, alike in waiting.items()}
    return rounds


def _even_parts(stages: list[Stage], most: int) -> list[list[Stage]]:
    count = -(-len(stages) // most)
    return [stages[len(stages) * part // count : len(stages) * (part + 1) // count] for part in range(count)]


def _in_order(batches: list[StageBatch], stages: list[Stage]) -> list[StageBatch]:
    """As near to the order of the stages as their needs allow, so that the first records come early."""
    index_of = {stage.key: index for index, batch in enumerate(batches) for stage in batch}
    ordered: dict[int, StageBatch] = {}

    def place(index: int) -> None:
        if index in ordered:
            return
        for stage in batches[index]:
            for needed in stage.needs.values():
                if index_of.get(needed.key, index) != index:
                    place(index_of[needed.key])
        ordered[index] = batches[index]

    for stage in stages:
        place(index_of[stage.key])
    return list(ordered.values())
