"""The columns and the names that a user chooses for their tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from stylebench.errors import StylebenchError, unknown
from stylebench.report.table import Figure, Name, Row, Table


@dataclass(frozen=True)
class Styling:
    columns: Sequence[str] = ()  # in order. Those that name the rows stay in front, unless one of them is listed
    names: Mapping[str, str] = field(default_factory=dict)  # what to show for a method, a column or any other name

    @classmethod
    def of(cls, columns: Iterable[str], renames: Iterable[str]) -> "Styling":
        """From the words of `--column` and `--rename`."""
        names: dict[str, str] = {}
        for rename in renames:
            old, _, new = (part.strip() for part in rename.partition("="))
            if not old or not new:
                raise StylebenchError(f"--rename takes OLD=NEW, as in --rename sciql=SCIQL, not {rename!r}.")
            if names.setdefault(old, new) != new:
                raise StylebenchError(f"--rename gives {old} two names.")
        if len(set(names.values())) < len(names):
            raise StylebenchError("--rename gives two things one name.")
        return cls(tuple(dict.fromkeys(map(str.strip, columns))), names)

    def apply(self, tables: list[Table], printed: bool) -> list[Table]:
        """A table that has none of the chosen columns keeps its own."""
        headings = [name for table in tables for cell in table.header for name in _spellings(cell)]
        cells = [name for table in tables for row in table.rows for cell in row for name in _spellings(cell)]
        cells += [name for table in tables for name in re.split(r"[:,.] |\.$", table.scope)]
        for kind, given, known in (("column", self.columns, headings), ("name", self.names, headings + cells)):
            for name in given:
                if name not in known:
                    raise unknown(f"{kind} in these tables:", name, dict.fromkeys(known))
        return [self._styled(table, self._kept(table, printed)) for table in tables]

    def _kept(self, table: Table, printed: bool) -> list[int]:
        chosen = [i for name in self.columns for i, cell in enumerate(table.header) if name in _spellings(cell)]
        if not chosen:
            return [i for i, name in enumerate(table.header) if not (printed and name in table.unprinted)]
        keys = list(range([*table.is_text, False].index(False)))
        return chosen if set(keys) & set(chosen) else keys + chosen

    def _styled(self, table: Table, kept: list[int]) -> Table:
        def styled(row: Row) -> list:
            return [self._renamed(row[index]) for index in kept]

        return replace(
            table,
            scope=self._in_text(table.scope),
            note=self._in_text(table.note),
            header=styled(table.header),
            rows=list(map(styled, table.rows)),
            sections=[section._replace(rows=list(map(styled, section.rows))) for section in table.sections],
            about={self.names.get(name, name): sentence for name, sentence in table.about.items()},
        )

    def _in_text(self, text: str) -> str:
        """Where a whole name stands in a list, or after "of"."""
        names = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        pattern = rf"(?:(?<=[:,] )|(?<=\bof ))({names})(?=[,. ]|$)"
        return re.sub(pattern, lambda match: self.names[match[1]], text) if names else text

    def _renamed(self, cell: str | Figure) -> str | Figure:
        new = next((self.names[name] for name in _spellings(cell) if name in self.names), None)
        if new is None or not isinstance(cell, Name):
            return new or cell
        name = Name(new)
        name.algorithm, name.sees = cell.algorithm, cell.sees
        return name


def _spellings(cell: str | Figure) -> list[str]:
    if isinstance(cell, Name):
        return [cell.algorithm, str(cell)]
    return [cell] if isinstance(cell, str) else []
