"""The options of a Slurm job, wherever the user gave them: in a flag of ours, in --slurm-option or in a variable."""

import os
import re
from collections.abc import Iterable

from stylebench.errors import StylebenchError

Options = dict[str, str | bool]  # by sbatch's long names

OURS = ("array", "error", "output", "quiet", "signal", "test-only", "wait", "wrap")  # they would hide a job from us
_ALIASES = {"array-inx": "array", "cluster": "clusters", "mem-per-node": "mem", "timelimit": "time"}
# Options that stylebench also sets or reads. sbatch would let their variables override ours.
_SHARED = re.compile("clusters|job-name|mem|mem-per-cpu|partition|time|.*(gpu|gres|tres).*")
_LISTS = ("gres", "tres-per-task")  # of resources, of which only some may be GPUs
_GPU = re.compile(r"(gres[:/])?(gpu|mps|shard)\b")
_NONE = re.compile(r"(.*[:=])?0")
# What Slurm tells an allocation about itself clashes with the options of a job that is submitted from inside it.
_OF_AN_ALLOCATION = re.compile(r"(SLURM_(?!CONF|JWT|SACK|CLUSTERS$)|SLURMD_|SRUN_|SUBMITIT_).*|CUDA_VISIBLE_DEVICES")


def parse_options(words: Iterable[str]) -> Options:
    """From those of --slurm-option."""
    options: Options = {}
    for word in words:
        parts = re.fullmatch(r"(?:--)?([a-z][\w-]+)(?:(?:\s*=\s*|\s+)(.*))?", word.strip())
        if not parts:
            raise StylebenchError(f"--slurm-option takes one long sbatch option, such as qos=long, not {word!r}.")
        name = _long_name(parts[1])
        if name in OURS:
            raise StylebenchError(f"--slurm-option {name}: stylebench needs that option for itself.")
        options[name] = True if parts[2] is None else parts[2]
    return options


def inherited_options() -> Options:
    """Those that SBATCH_ variables give, and that stylebench must know of."""
    given = {_option_of(name): text for name, text in os.environ.items() if text}
    return {name: text for name, text in given.items() if _SHARED.fullmatch(name)}


def submitting_environment(options: Options) -> dict[str, str]:
    """This process's variables, without those that would override or clash with a job's options."""

    def is_kept(name: str) -> bool:
        option = _option_of(name)
        overrides = option in options or option in OURS or _SHARED.fullmatch(option)
        return not overrides and not _OF_AN_ALLOCATION.fullmatch(name)

    return {name: text for name, text in os.environ.items() if is_kept(name)}


def asks_for_gpus(options: Options) -> bool:
    counts = [str(value) for name, value in options.items() if name.startswith("gpus")]
    counts += [item for name in _LISTS for item in _items(options, name) if _GPU.match(item)]
    return not all(map(_NONE.fullmatch, counts))


def with_a_gpu(options: Options) -> Options:
    if asks_for_gpus(options):
        return options
    others = [item for item in _items(options, "gres") if not _GPU.match(item) and item.lower() != "none"]
    unasked = {name: value for name, value in options.items() if not name.startswith("gpus")}
    return unasked | {"gres": ",".join([*others, "gpu:1"])}


def without_gpus(options: Options) -> Options:
    """Also without what counts by the GPU or binds to one, which Slurm refuses in a job that has none."""
    kept = {name: value for name, value in options.items() if not re.search("gpu|gres-flags|tres-bind", name)}
    for name in _LISTS:
        kept[name] = ",".join(item for item in _items(options, name) if not _GPU.match(item))
    return kept


def _items(options: Options, name: str) -> list[str]:
    return [item.strip() for item in str(options.get(name, "")).split(",") if item.strip()]


def _option_of(variable: str) -> str:
    return _long_name(variable.removeprefix("SBATCH_")) if variable.startswith("SBATCH_") else ""


def _long_name(spelt: str) -> str:
    name = spelt.lower().replace("_", "-")
    return _ALIASES.get(name, name)
