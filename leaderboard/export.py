"""Writes everything that is derived from leaderboard/records: `make tables`. With --check, fails if any is stale."""

import re
import sys
from pathlib import Path

from stylebench.files import write_text
from stylebench.report.board import Board
from stylebench.report.leaderboard import FORMATS, export, gather

ROOT = Path(__file__).parents[1]
# In a page, `<!-- table: NAME by LEVEL -->` and `<!-- end -->` enclose one of the leaderboard's tables.
SLOT = re.compile(r"(<!-- table: (\S+) by (\w+)(, with the paper's)? -->\n).*?(<!-- end -->)", re.DOTALL)
# Pictures differ in their last bits from machine to machine.
PICTURE = re.compile(r"base64,[^\"]*")

selection = gather([])
boards = {with_paper: Board(selection, with_paper=with_paper) for with_paper in (False, True)}


def fill(slot: re.Match[str]) -> str:
    table = export(boards[bool(slot[4])], "md", [slot[2]], [slot[3]])
    return slot[1] + table.partition("\n\n")[2] + slot[5]  # without its title


files = {
    ROOT / "leaderboard" / f"leaderboard{ending}": export(boards[format in ("md", "html")], format)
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
