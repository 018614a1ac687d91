"""Noting what users' code reads, through Python's audit events.

A process keeps all its notes, because code may remember a file that it read for an earlier stage. A journal holds a
copy for one stage, which outlasts a kill, and to which forked processes add.
"""

import importlib.metadata
import json
import os
import re
import sys
import threading
import types
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from stylebench.code.imports import is_python_file, is_users_file, is_users_module
from stylebench.code.journal import Note, final_reads, read_journal
from stylebench.code.reads import MISSING, UNKNOWN, Reads, source_stamp, stamp
from stylebench.files import cache_root, digest

_HERE = str(Path(__file__).parent)
SYSTEM = ("/proc/", "/sys/", "/etc/", "/run/", "/usr/lib/", "/usr/share/")
# Their processes start afresh, and so are not watched.
SPAWNERS = re.compile(r"\.popen_(spawn_posix|forkserver|loky_posix)$")
FILE_NAME = re.compile(r"[\w./-]*\w\.[a-z][a-z0-9]{0,4}")
# Of the environment. Those that differ between a command and its workers cannot be compared.
VARIABLE = re.compile(r"(?!JAX_|XLA_|CUDA_|OMP_|OPENBLAS_|SLURM|PYTHON|HOSTNAME|TMPDIR)[A-Z][A-Z0-9_]+")


class Watch:
    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}  # by file, the stamp of the source that is imported in its place
        self._notes: dict[Note, None] = {}
        self._written: set[Path] = set()
        self._words: set[str] = set()  # the names and strings in users' code
        self._journals: list[IO[str]] = []
        self._ours: set[str] = set()  # the modules that were loaded before users' code began
        self._home = Path()
        self._on = False
        self._busy = threading.local()

    @contextmanager
    def watching(self) -> Iterator[None]:
        if not self._ours:
            self._ours = set(sys.modules)
            sys.addaudithook(self._hear)
        before, self._on, self._home = self._on, True, Path.cwd()
        try:
            yield
        finally:
            self._on = before

    @contextmanager
    def keeping(self, journals: Iterable[Path]) -> Iterator[None]:
        with ExitStack() as files:
            with self._deaf():
                self._journals = [files.enter_context(path.open("a", buffering=1)) for path in journals]
                self._write(self._notes)
            try:
                yield
            finally:
                self._journals = []

    def note(self, name: str, value: str, how: str = "read") -> None:
        note = Note(how, name, value)
        if note not in self._notes:
            self._notes[note] = None
            self._write([note])

    def stand_in(self, file: str, source: bytes) -> None:
        if self._on:
            self._stand_ins[file] = source_stamp(source)

    def mention(self, words: Iterable[str], folder: str = "") -> None:
        """Native code opens files unseen, so a file also counts if users' code or its settings name it."""
        for word in words:
            self._words.add(word.partition(".")[0])
            if len(word) > 250 or word.endswith(".py") or word in sys.modules:
                continue
            for path in (Path(word), Path(folder, word)):
                with self._deaf(), suppress(OSError):
                    if FILE_NAME.fullmatch(word) or path.is_file():
                        self._file(path, "named")

    def finish(self, journal: Path | None = None) -> Reads:
        """All that was read, once the work is done."""
        with self._deaf():
            loaded = set(sys.modules)
            if any(map(SPAWNERS.search, loaded - self._ours)):
                self.note("untraced its helper processes", UNKNOWN)
            for module in filter(is_users_module, self._ours - {"__main__"}):  # loaded before the watch began
                self._file(getattr(sys.modules[module], "__file__", None) or os.devnull)
            owners = importlib.metadata.packages_distributions()
            for module in (loaded - self._ours | loaded & self._words) - {"stylebench"}:
                kind = "package" if module in self._words else "dependency"
                for package in owners.get(module, ()):
                    self.note(f"{kind} {package}", stamp(f"{kind} {package}"))
            reads = final_reads(read_journal(journal) if journal else list(self._notes))
            modules = {f"shared {module}" for module in loaded}  # names such as torch.nn only look like a file's
            return {name: value for name, value in reads.items() if name not in modules or value != MISSING}

    def _write(self, notes: Iterable[Note]) -> None:
        for journal in self._journals:
            journal.writelines(json.dumps(note) + "\n" for note in notes)

    @contextmanager
    def _deaf(self) -> Iterator[None]:
        before = getattr(self._busy, "now", False)
        self._busy.now = True
        try:
            yield
        finally:
            self._busy.now = before

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._on and event in _EVENTS and not getattr(self._busy, "now", False):
            with self._deaf(), suppress(OSError, ValueError, TypeError):  # the call itself will say what is wrong
                _EVENTS[event](self, *arguments)

    def _file(self, path: Any, how: str = "read", kind: str = "file") -> None:
        path = Path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100
        if not _counts(path) or (kind == "file" and path.exists() and not path.is_file()):
            return
        subject = path.relative_to(self._home) if path.is_relative_to(self._home) else path
        if subject in self._written:
            return
        if how == "written":
            self._written.add(subject)
        if how in ("named", "written"):
            kind = "shared"
        self.note(f"{kind} {subject}", self._stand_ins.get(str(path)) or stamp(f"{kind} {path}"), how)

    def on_open(self, path: Any, mode: Any, flags: int) -> None:
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND):
            self._file(path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._file(path, "written")

    def on_rename(self, source: Any, target: Any, *_: Any) -> None:
        self._file(source, "written")
        self._file(target, "written")

    def on_load(self, path: Any) -> None:
        if os.path.isfile(path):  # noqa: PTH113
            self._file(path)

    def on_import(self, name: str, file: str | None, *_: Any) -> None:
        if file:  # of an extension
            self._file(file)

    def on_exec(self, code: Any) -> None:
        file = getattr(code, "co_filename", "")
        if Path(file).is_absolute() and _counts(Path(file)):
            self._file(file)
            words = set(_words_of(code))
            self.mention(words, str(Path(file).parent))
            for word in filter(VARIABLE.fullmatch, words if words & {"environ", "getenv"} else ()):
                self._variable(word)
            if not Path(file).is_relative_to(self._home):  # another path may lead its name to another file
                self._variable("PYTHONPATH")

    def _variable(self, name: str) -> None:
        given = stamp(f"variable {name}")
        self.note(f"variable {name}", given)
        if given != digest(os.environ.get(name)):
            self.note("setup --slurm-setup", stamp("setup"))

    def on_list(self, path: Any) -> None:
        if _called_by_user() and Path(path or ".").absolute() != self._home:  # which gains the results
            self._file(path, kind="folder")

    def on_glob(self, *parts: Any) -> None:
        if _called_by_user():
            self._file(Path(*parts), kind="pattern")

    def on_miss(self, path: Any) -> None:
        if _called_by_user():
            self._file(path, "sought")

    def on_program(self, program: Any, *_: Any) -> None:
        if _called_by_user():
            self.note(f"untraced the program {Path(os.fsdecode(program).split()[0]).name}", UNKNOWN)


_EVENTS: dict[str, Any] = {
    "open": Watch.on_open,
    "os.rename": Watch.on_rename,
    "glob.glob": lambda watch, pattern, _: watch.on_glob(pattern),
    "pathlib.Path.glob": Watch.on_glob,
    "pathlib.Path.rglob": lambda watch, folder, pattern: watch.on_glob(folder, "**", pattern),
    "stylebench.miss": Watch.on_miss,
    "exec": Watch.on_exec,
    "import": Watch.on_import,
    **dict.fromkeys(["ctypes.dlopen", "sqlite3.connect"], Watch.on_load),
    **dict.fromkeys(["os.listdir", "os.scandir"], Watch.on_list),
    **dict.fromkeys(["subprocess.Popen", "os.system", "os.posix_spawn", "os.exec"], Watch.on_program),
}
watch = Watch()


def _counts(path: Path) -> bool:
    stores = [os.environ.get("MINARI_DATASETS_PATH", "~/.minari"), os.environ.get("JAX_COMPILATION_CACHE_DIR")]
    caches = [cache_root(), *(Path(store).expanduser().absolute() for store in stores if store)]
    if str(path).startswith(SYSTEM) or "__pycache__" in path.parts or not is_users_file(str(path)):
        return False
    return not any(map(path.is_relative_to, caches))


def _called_by_user() -> bool:
    """Through nothing but Python's own library, and not to import a module."""
    frame: types.FrameType | None = sys._getframe()  # noqa: SLF001
    while frame and (frame.f_code.co_filename.startswith(_HERE) or is_python_file(frame.f_code.co_filename)):
        if "importlib" in frame.f_code.co_filename:
            return False
        frame = frame.f_back
    return frame is not None and is_users_file(frame.f_code.co_filename)


def _words_of(constant: Any) -> Iterator[str]:
    """The strings in a piece of code, and the libraries that it imports which were loaded already."""
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, types.CodeType):
        yield from (name for name in constant.co_names if name in sys.modules or name in ("environ", "getenv"))
        yield from _words_of(constant.co_consts)
    elif isinstance(constant, tuple):
        for each in constant:
            yield from _words_of(each)
