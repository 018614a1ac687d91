"""The commands that repeat what the page shows."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from stylebench.assignments import assignments
from stylebench.data.registry import download_advice
from stylebench.report.agreement import unmarked
from stylebench.report.board import Board, TaskName
from stylebench.results.records import ImitationRecord, Record
from stylebench.results.run import HOLD


class Command(NamedTuple):
    """The page joins those that differ only in their algorithm."""

    algorithm: str
    option: str  # that names it
    rest: str  # all the other words, or why there is no command


def offline_commands(board: Board, tasks: list[TaskName]) -> list[Command]:
    spelt = {
        name: criterion
        for suite in board.selection.choice.suites
        for name, criterion in zip(suite.criterion_names, suite.criteria, strict=True)
    }
    commands = []
    for dataset in dict(tasks):
        if advice := download_advice(dataset):
            commands.append(Command("", "", f"# {advice}"))
        for name in board.algorithms:
            if records := board.records_of([name], [task for task in tasks if task[0] == dataset]):
                commands += _evaluations(records, spelt)
    return commands


def _evaluations(records: list[Record], spelt: dict[str, str]) -> list[Command]:
    """Of one algorithm on one dataset."""
    first, criteria = records[0], list(dict.fromkeys(record.criterion for record in records))
    if not first.preset:
        return [Command(first.algorithm, "", f"# {shlex.quote(first.algorithm)} was trained elsewhere.")]
    words, notes = [f"--dataset={first.dataset}"], []
    known = spelt | {name: name for name in first.card_criteria}
    if criteria != first.card_criteria:
        for criterion in criteria:
            parts = criterion.split("+")
            words.append(f"--criterion={'+'.join(known.get(part, f'{part}.toml') for part in parts)}")
            if not known.keys() >= set(parts):
                notes.append(Command(first.algorithm, "", "# Name your own criterion as you did when you ran it."))
    if first.protocol != HOLD:
        words.append(f"--protocol={first.protocol}")
    return [*notes, _command("evaluate", records, words)]


def imitation_commands(records: Sequence[ImitationRecord]) -> list[Command]:
    commands = []
    for setup in dict.fromkeys(record.setup for record in records):
        own = [record for record in records if record.setup == setup]
        dataset, criterion, label = unmarked(own[0].dataset), own[0].criterion, own[0].label
        words = [f"--dataset={dataset}", f"--criterion={criterion}", f"--label={label}"]
        commands.append(_command("imitate", own, words if criterion else [f"--demos-from={dataset}"]))
    return commands


def _command(verb: str, records: Sequence[Record | ImitationRecord], words: list[str]) -> Command:
    first, seeds = records[0], sorted({record.seed for record in records})
    words = ["stylebench", verb, *words, f"--preset={first.preset}", f"--seeds={seeds[-1] - seeds[0] + 1}"]
    if seeds[0]:
        words.append(f"--first-seed={seeds[0]}")
    words += [f"--set={assignment}" for assignment in assignments(first.overrides)]
    return Command(first.algorithm, shlex.quote(f"--algo={unmarked(first.algorithm)}"), shlex.join(words))
