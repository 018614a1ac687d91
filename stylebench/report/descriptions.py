"""What each shipped algorithm is, in the line that opens its file in baselines/."""

import ast

from stylebench.files import shipped


def description(name: str) -> str:
    source = (shipped("baselines") / f"{name.replace('-', '_')}.py").read_text("utf-8")
    return str(ast.get_docstring(ast.parse(source))).splitlines()[0]
