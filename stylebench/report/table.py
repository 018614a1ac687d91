"""A table, and how it reads in Markdown, LaTeX and CSV. Names stay text in all three."""

import csv
import io
import math
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

MISSING = "–"
NEVER = "never"  # an infinite figure is a wait without an end
COLUMN_CHARACTERS = 55  # a wider table spans both columns of a paper
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be its options
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "–": "--", "×": r"$\times$"},
}


@dataclass(frozen=True)
class Figure:
    mean: float = math.nan  # NaN is a missing cell
    std: float | None = None
    interval: tuple[float, float] | None = None
    style: str = ".1f"
    best: bool = False

    @classmethod
    def over(cls, seeds: Sequence[float | None], style: str = ".1f") -> "Figure":
        """Missing if any seed lacks its value."""
        known = [value for value in seeds if value is not None]
        if not known or len(known) < len(seeds):
            return cls()
        return cls(statistics.fmean(known), statistics.pstdev(known) if len(known) > 1 else None, style=style)

    @classmethod
    def within(cls, mean: float, interval: tuple[float, float], style: str = ".1f") -> "Figure":
        return cls(float(mean), interval=None if math.isnan(interval[0]) else interval, style=style)

    def __str__(self) -> str:
        if math.isnan(self.mean):
            return MISSING
        if math.isinf(self.mean):
            return NEVER
        if self.interval:
            return f"{self.mean:{self.style}} [{self.interval[0]:{self.style}}, {self.interval[1]:{self.style}}]"
        return f"{self.mean:{self.style}}" + ("" if self.std is None else f" ± {self.std:{self.style}}")


class Name(str):
    """A method's. People are also told what it sees, but CSV and JSON keep the name that programs look up."""

    algorithm: str  # as `--algo` takes it
    sees: Sequence[str]


def shown(cell: str | Figure) -> str:
    if isinstance(cell, Name) and cell.sees:
        return f"{cell} (sees {' and '.join(cell.sees)})"
    return str(cell)


Row = Sequence[str | Figure]


class Section(NamedTuple):
    """Rows that compare only with each other."""

    suite: str
    heading: str  # without one, it carries on below the section before it
    rows: Sequence[Row]


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Row]
    sections: Sequence[Section] = ()  # that divide those rows
    about: Mapping[str, str] = field(default_factory=dict)  # a sentence on a column, which goes where that does
    unprinted: Sequence[str] = ()  # columns that Markdown and LaTeX hold only if they are asked for
    tasks: Sequence[tuple[str, str]] = ()  # the datasets and criteria behind it, if its rows do not name them
    scope: str = ""  # those in words, with their suite

    @property
    def caption(self) -> str:
        explained = []
        for name, *cells in zip(self.header, *self.rows, strict=True):
            if name in self.about and any(str(cell) != MISSING for cell in cells):
                explained.append(self.about[name])
        return " ".join(filter(None, [self.scope, self.note, *explained]))

    @property
    def headings(self) -> list[str]:
        """The one that stands above each row, if any does."""
        if not self.sections:
            return [""] * len(self.rows)
        return ["" if index else section.heading for section in self.sections for index in range(len(section.rows))]

    @property
    def is_text(self) -> list[bool]:
        """Of each column."""
        return [isinstance(cell, str) for cell in self.rows[0]]

    def with_bounds(self) -> list[list[Any]]:
        """The header and the rows, then two more columns for each that has intervals, and each row's suite."""
        grid: list[list[Any]] = [list(row) for row in (self.header, *self.rows)]
        for name, *cells in zip(self.header, *self.rows, strict=True):
            intervals: list[Any] = [getattr(cell, "interval", None) for cell in cells]
            if any(intervals):
                for row, bounds in zip(grid, [(f"{name} low", f"{name} high"), *intervals], strict=True):
                    row += bounds or (math.nan, math.nan)
        if self.sections:
            for row, suite in zip(grid, ["suite", *(s.suite for s in self.sections for _ in s.rows)], strict=True):
                row.append(suite)
        return grid


def figures_of(rows: Iterable[Row]) -> list[Figure]:
    return [cell for row in rows for cell in row if isinstance(cell, Figure)]


def mark_best(figures: Sequence[Figure]) -> list[Figure]:
    means = [round(figure.mean, 1) for figure in figures if not math.isnan(figure.mean)]
    return [replace(figure, best=len(means) > 1 and round(figure.mean, 1) == max(means)) for figure in figures]


def to_markdown(table: Table) -> str:
    def text(cell: str | Figure) -> str:
        if isinstance(cell, Figure):
            return f"**{cell}**" if cell.best else str(cell)
        # An underscore between letters or digits is plain text already.
        escaped = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(shown(cell).split()))
        return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    grid = [[text(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    left = table.is_text
    rule = ["-" * (width - 1) + ("-" if flush else ":") for width, flush in zip(widths, left, strict=True)]

    def line(row: list[str]) -> str:
        cells = (f"{cell:{'<' if flush else '>'}{width}}" for cell, width, flush in zip(row, widths, left, strict=True))
        return f"| {' | '.join(cells)} |\n"

    lines = [f"## {text(table.title)}\n\n{text(table.caption)}\n"]
    for index, (heading, row) in enumerate(zip(table.headings, grid[1:], strict=True)):
        if heading:
            lines.append(f"\n### {text(heading)}\n")
        if heading or not index:
            lines += ["\n", line(grid[0]), line(rule)]
        lines.append(line(row))
    return "".join(lines)


def to_latex(table: Table, rows_per_float: int = 40) -> str:
    """Needs booktabs and graphicx. A long table becomes several floats, each of which fits a page."""

    def text(cell: str | Figure) -> str:
        escaped = "".join(LATEX.get(character, character) for character in " ".join(shown(cell).split()))
        return rf"\textbf{{{escaped}}}" if isinstance(cell, Figure) and cell.best else escaped

    def line(row: Row, heading: str = "") -> str:
        above = rf"\addlinespace\multicolumn{{{len(row)}}}{{l}}{{\emph{{{text(heading)}}}}} \\ " if heading else ""
        return above + " & ".join(map(text, row)) + r" \\"

    alignment = "".join("l" if is_text else "r" for is_text in table.is_text)
    width = sum(2 + max(len(shown(cell)) for cell in column) for column in zip(table.header, *table.rows, strict=True))
    kind, label = "table*" if width > COLUMN_CHARACTERS else "table", re.sub(r"\W+", "-", table.title.lower())
    body, lines = list(map(line, table.rows, table.headings)), []
    for first in range(0, len(table.rows), rows_per_float):
        caption = f"{table.title}, continued." if first else f"{table.title}. {table.caption}"
        lines += [r"\clearpage"] if first else []
        lines += [rf"\begin{{{kind}}}[htbp]", r"\centering\sloppy", rf"\caption{{{text(caption)}}}"]
        lines += [] if first else [rf"\label{{tab:{label}}}"]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(table.header), r"\midrule"]
        lines += body[first : first + rows_per_float]
        lines += [r"\bottomrule", r"\end{tabular}}", rf"\end{{{kind}}}"]
    return "\n".join(lines) + "\n"


def plain_cell(cell: str | float | Figure) -> str | float | None:
    """As CSV and JSON hold it."""
    if isinstance(cell, str):
        return cell
    number = cell.mean if isinstance(cell, Figure) else cell
    if math.isinf(number):
        return NEVER
    return None if math.isnan(number) else round(number, 4)


def csv_text(text: str) -> str:
    """A spreadsheet would run these as formulas."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def to_csv(rows: Iterable[Sequence[Any]]) -> str:
    def text(cell: Any) -> Any:
        value = plain_cell(cell)
        return csv_text(value) if isinstance(value, str) else value

    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(text, row) for row in rows)
    return output.getvalue()
