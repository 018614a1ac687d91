"""Writes everything that is derived from leaderboard/records: `make tables`. With --check, fails if any is stale."""

import re
import sys
from functools import cache
from pathlib import Path

from stylebench.files import write_text
from stylebench.report.board import Board
from stylebench.report.leaderboard import FORMATS, SHIPPED_PRESET, export, gather

ROOT = Path(__file__).parents[1]
# In a page, `<!-- table: NAME by LEVEL[ at PRESET][, with the paper's] -->` and `<!-- end -->` enclose a table.
SLOT = re.compile(r"(<!-- table: (\S+) by (\w+)(?: at (\w+))?(, with the paper's)? -->\n).*?(<!-- end -->)", re.DOTALL)
# Pictures differ in their last bits from machine to machine.
PICTURE = re.compile(r"base64,[^\"]*")


@cache
def board(preset: str, with_paper: bool) -> Board:
    return Board(gather([], preset), with_paper=with_paper)


def fill(slot: re.Match[str]) -> str:
    opening, name, level, preset, with_paper, closing = slot.groups()
    table = export(board(preset or SHIPPED_PRESET, bool(with_paper)), "md", [name], [level])
    return opening + table.partition("\n\n")[2] + closing  # without its title


files = {
    ROOT / "leaderboard" / f"leaderboard{ending}": export(board(SHIPPED_PRESET, format in ("md", "html")), format)
    for format, ending in FORMATS.items()
}
files |= {page: SLOT.sub(fill, page.read_text("utf-8")) for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
stale = [
    path
    for path, text in files.items()
    if not path.exists() or PICTURE.sub("", path.read_text("utf-8")) != PICTURE.sub("", text)
]
if stale and "--check" in sys.argv:
    sys.exit(f"These differ from what the records give; run `make tables`: {', '.join(path.name for path in stale)}")
for path in stale:
    write_text(path, files[path])
