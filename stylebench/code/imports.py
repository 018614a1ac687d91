"""Finding `module:name`, and telling a user's own files from libraries."""

import csv
import functools
import importlib
import importlib.metadata
import site
import sys
import sysconfig
from pathlib import Path
from typing import Any

from stylebench.errors import StylebenchError, unknown
from stylebench.files import PACKAGE, shipped


def import_object(reference: str, folder: Path | None = None) -> Any:
    """The object that `module:name` names. `folder` and the current one are searched last."""
    module_name, _, name = (part.strip() for part in reference.partition(":"))
    if not module_name or not name:
        raise StylebenchError(f"{reference!r} should have the form module:name.")
    module_name = module_name.removesuffix(".py")
    module = import_module(module_name, folder)
    beside, found = folder and folder / f"{module_name}.py", getattr(module, "__file__", None)
    if beside and found and beside.is_file() and Path(found).is_file() and not beside.samefile(found):
        raise StylebenchError(f"{beside} is hidden by another module of its name, {found}. Rename one of them.")
    if not hasattr(module, name):
        raise unknown(f"name in {module_name}", name, (key for key in vars(module) if not key.startswith("_")))
    return getattr(module, name)


def import_module(name: str, folder: Path | None = None) -> Any:
    if name in sys.modules:
        return sys.modules[name]
    sys.path.extend(str(path) for path in (folder, Path.cwd()) if path and str(path) not in sys.path)
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except StylebenchError:
        raise
    except Exception as error:
        raise StylebenchError(
            f"cannot import {name!r} ({type(error).__name__}: {error}). "
            "It must be installed or in the current folder, and import without error."
        ) from error


def is_python_file(file: str) -> bool:
    return file.startswith(("<frozen", sysconfig.get_path("stdlib"))) and "-packages/" not in file


@functools.cache
def is_users_file(file: str) -> bool:
    """False for what comes with Python or with stylebench, and for what an installed distribution owns."""
    if file.startswith(_not_users()):
        return False
    path = Path(file)
    return not any(path.relative_to(folder).as_posix() in _installed_files(folder) for folder in path.parents)


@functools.cache
def _not_users() -> tuple[str, ...]:
    """A system's package manager fills Python's own folders without listing the files there."""
    ours = [PACKAGE, *map(shipped, ("baselines", "generators", "registry"))]
    stdlib = Path(sysconfig.get_path("stdlib"))
    zipped = str(stdlib.with_name(stdlib.name.replace(".", "") + ".zip"))
    return "<frozen", zipped, *(f"{folder}/" for folder in [*ours, stdlib, *site.getsitepackages()])


@functools.cache
def _installed_files(folder: Path) -> set[str]:
    """With their folders. An editable install lists only its link, so its sources stay the user's."""
    files: set[str] = set()
    for distribution in importlib.metadata.distributions(path=[str(folder)]):
        rows = csv.reader((distribution.read_text("RECORD") or "").splitlines())
        files.update(row[0] for row in rows if row)
    return files | {file.rpartition("/")[0] for file in files}


def is_users_module(name: str | None) -> bool:
    file = getattr(sys.modules.get(name or ""), "__dict__", {}).get("__file__")
    return name == "__main__" or (isinstance(file, str) and Path(file).is_absolute() and is_users_file(file))
