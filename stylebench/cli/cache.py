"""Commands for the cache."""

from typing import Annotated

from typer import Argument, Option, Typer

from stylebench.cli.options import help_with_example, print_columns
from stylebench.errors import unknown

app = Typer(help="See or clear the cache. STYLEBENCH_CACHE moves it.")


@app.command("list", **help_with_example("cache list --stages"))
def list_cache(stages: Annotated[bool, Option("--stages", help="List every stage.")] = False) -> None:
    """Show where the cache is and what it holds."""
    from stylebench.engine import cache
    from stylebench.files import cache_root

    print(cache_root())
    rows = []
    for part, about in cache.PARTS.items():
        entries, size = cache.usage(part)
        rows.append((part, entries, f"{size / 1e6:,.0f} MB", about))
    print_columns([("PART", "ENTRIES", "SIZE", "HOLDS"), *rows])
    if stages:
        found = sorted(((f.header, f) for f in cache.stage_folders()), key=lambda stage: stage[0]["title"])
        print()
        print_columns([(f.path.name, "done" if f.done else f"{h['progress']:.0%}", h["title"]) for h, f in found])


@app.command(**help_with_example("cache clear stages"))
def clear(parts: Annotated[list[str] | None, Argument(help="Parts from `cache list`. [default: all]")] = None) -> None:
    """Delete cached work. Minari datasets and result folders stay."""
    from stylebench.engine import cache

    for part in parts or []:
        if part not in cache.PARTS:
            raise unknown("part of the cache", part, cache.PARTS)
    cache.clear(parts or cache.PARTS)
    print(f"Cleared {', '.join(parts or cache.PARTS)}.")
