"""What each shipped algorithm is, in the line that opens its file in baselines/."""

import ast
import functools

from stylebench.files import shipped


@functools.cache
def descriptions() -> dict[str, str]:
    sources = {path.stem.replace("_", "-"): path.read_text("utf-8") for path in shipped("baselines").glob("*.py")}
    return {name: str(ast.get_docstring(ast.parse(source))).splitlines()[0] for name, source in sources.items()}
