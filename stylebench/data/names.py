"""The spellings of a dataset's name."""

import re
from typing import NamedTuple

from stylebench.data.cards import shipped_cards

NAMESPACE = "stylebench"  # in Minari
_VARIANT = re.compile(r"(?P<stem>.+?)(?:-e(?P<episodes>\d+))?(?:-s(?P<seed>\d+))?(?P<version>-v\d+)")


class Variant(NamedTuple):
    """A dataset's name, taken apart: `circle2d-inplace-e20-s1-v0` has 20 episodes and seed 1."""

    base: str
    episodes: int | None = None
    seed: int | None = None

    def __str__(self) -> str:
        stem, _, version = self.base.rpartition("-")
        marks = [f"{mark}{n}" for mark, n in (("e", self.episodes), ("s", self.seed)) if n is not None]
        return "-".join([stem, *marks, version])


def shipped_variant(name: str) -> Variant | None:
    """None unless a shipped recipe can make this dataset."""
    match = _VARIANT.fullmatch(name.strip().removeprefix(f"{NAMESPACE}/"))
    if match:
        numbers = [None if match[part] is None else int(match[part]) for part in ("episodes", "seed")]
        for card in shipped_cards().values():
            if match["stem"] + match["version"] in (card.name, *card.aliases):
                return Variant(card.name, *numbers)
    return None


def stored_name(name: str) -> str:
    """As records and the store have it."""
    return str(shipped_variant(name) or name.strip().removeprefix(f"{NAMESPACE}/"))
