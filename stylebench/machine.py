"""What this machine offers, and what is installed on it."""

import importlib.metadata
import math
import multiprocessing
import os
import platform
import signal
import threading
from pathlib import Path
from typing import Any

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def core_count() -> int:
    """How many can be kept busy: a container sees all of its host's, but may have a quota."""
    quotas = [_limit(group / "cpu.max") for group in _cgroups("cpu")]
    quotas += [_limit(group / "cpu.cfs_quota_us") / _limit(group / "cpu.cfs_period_us", 1) for group in _cgroups("cpu")]
    return math.ceil(min(len(usable_cores()), *quotas))


def memory_bytes() -> int:
    limits = (_limit(group / name) for group in _cgroups("memory") for name in ("memory.max", "memory.limit_in_bytes"))
    return int(min(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits))


def _cgroups(controller: str) -> list[Path]:
    """This process's control groups of either version, and their ancestors, whose limits bind it too."""
    groups = [CGROUPS, CGROUPS / controller]
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            groups += [CGROUPS / (controllers and controller) / part for part in (own, *own.parents)]
    return groups


def _limit(path: Path, otherwise: float = math.inf) -> float:
    """A number, or a quota and its period. `max` and -1 mean that there is none."""
    amount, period, *_ = [*(path.read_text().split() if path.exists() else ["max"]), "1"]
    return int(amount) / int(period) if amount.isdigit() else otherwise


def follow_parent() -> None:
    """For a process of `multiprocessing`: leave Ctrl-C to the parent, and end when it does, however it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent: Any = multiprocessing.parent_process()
    threading.Thread(target=lambda: (parent.join(), os._exit(1)), daemon=True).start()


def pin(cores: list[int]) -> None:
    """This thread, and those that it starts."""
    if cores and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def versions(*packages: str) -> dict[str, str]:
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in packages}
