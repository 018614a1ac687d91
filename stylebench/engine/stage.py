"""A stage: a piece of work with a key. Stages with equal keys are one stage, and that is all the sharing."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from stylebench.code.reads import changes
from stylebench.code.tracebacks import describe
from stylebench.engine.cache import Folder
from stylebench.files import digest
from stylebench.progress import Progress

Failures = dict[str, str]  # why each failed stage failed, by key


class Cost(NamedTuple):
    """Roughly, for the estimates of time and disk space, and the size of a batch."""

    seconds: float = 0  # that no accelerator shortens
    flops: float = 0
    steps: int = 0  # which follow each other, however wide the device
    own_bytes: int = 0  # of each stage in a batch; 0 for one that always runs alone
    shared_bytes: int = 0
    result_bytes: int = 0  # in the cache
    timed: bool = True  # False if nothing tells how long it takes


@dataclass(frozen=True, kw_only=True, eq=False)
class Stage(ABC):
    kind: str
    about: str  # tells it from others of its kind
    determinants: Any  # as JSON: with the stages that it needs, all that its result depends on
    needs: dict[str, "Stage"] = field(default_factory=dict)
    cost: Cost = field(default_factory=Cost)
    watched: bool = False  # it runs users' code, so its result holds only while what that read is unchanged
    options: dict[str, str] = field(default_factory=dict)  # of the command, which that code may read
    owner: str = ""  # stages of different owners never share a process
    accelerated: ClassVar[bool] = True  # otherwise it leaves the GPUs to others
    colocated: ClassVar[bool] = False  # its result lives best in its own process, so those that need it join its batch

    @abstractmethod
    def run(self, folder: Folder, progress: Progress) -> None:
        """End with `folder.finish`."""

    @classmethod
    def run_together(cls, stages: list[Any], progress: Progress) -> Failures:
        """Stages of one shape."""
        failures = {}
        for stage in stages:
            try:
                stage.run(stage.folder, progress)
            except Exception as error:
                failures[stage.key] = describe(error)
        return failures

    @property
    def shape(self) -> Any:
        """Stages of equal shape can share a batch."""
        return type(self)

    @cached_property
    def key(self) -> str:
        needs = {name: stage.key for name, stage in self.needs.items()}
        project = str(Path.cwd()) if self.watched else None  # where its code looks for files
        return digest([self.determinants, needs, project])

    @property
    def title(self) -> str:
        return f"{self.kind} ({self.about})"

    @property
    def folder(self) -> Folder:
        return Folder(self.key, self.title)

    @property
    def done(self) -> bool:
        return self.folder.done

    @cached_property
    def outdated(self) -> bool:
        """Whether its folder holds work that no longer counts. Planning asks once, so an edit stops no run."""
        if not self.watched:
            return False
        for needed in self.needs.values():
            if needed.watched and (needed.outdated or needed.folder.finished_at > self.folder.finished_at):
                return True
        return bool(changes(self.folder.reads, self.options))

    def lineage(self) -> dict[str, "Stage"]:
        """This stage and all that it depends on, by key, each after what it needs."""
        earlier = {key: stage for needed in self.needs.values() for key, stage in needed.lineage().items()}
        return earlier | {self.key: self}


StageBatch = list[Stage]
Outcome = tuple[StageBatch, Failures]  # of a batch that has ended
