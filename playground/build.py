"""Writes the playground into a folder: python playground/build.py FOLDER. `make site` runs it."""

import json
import math
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

from stylebench.data.cards import DatasetCard, shipped_cards
from stylebench.envs.body import Body
from stylebench.envs.environment import find_environment
from stylebench.files import PACKAGE, write_text
from stylebench.methods.presets import in_scope
from stylebench.methods.pretrained import load_policy, pretrained_files
from stylebench.methods.ranges import OPEN, REACH
from stylebench.protocols.protocol import shipped_protocols

HERE = Path(__file__).parent
MUJOCO = HERE / "node_modules/@mujoco/mujoco"
UNITS = {"speed": "m/s", "angle": "rad"}  # the others are in metres
PUSH_SPREADS = 2  # a push is so many of the protocol's standard deviations


def build(folder: Path) -> None:
    for name in ("mujoco", "policies"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for file in (*HERE.glob("*.js"), HERE / "index.html", PACKAGE / "report/page/page.css"):
        shutil.copy(file, folder)
    for name in ("mujoco.js", "mujoco.wasm"):
        shutil.copy(MUJOCO / name, folder / "mujoco")
    bodies, policies = {}, []
    for name, file in sorted(pretrained_files().items(), key=lambda each: "ranges" not in each[0]):
        card = shipped_cards()[file.stem]
        if isinstance(body := find_environment(card.environment), Body):
            policies.append(policy_entry(name, card))
            bodies[body.id] = body_entry(body, card)
            shutil.copy(file, folder / policies[-1]["file"])
    write_text(folder / "catalogue.json", json.dumps({"bodies": bodies, "policies": policies, "units": UNITS}))


def policy_entry(name: str, card: DatasetCard) -> dict:
    entry = {"name": name, "body": card.environment, "file": f"policies/{name.replace('/', '-')}.safetensors"}
    entry["criteria"] = []
    for criterion in card.criteria:
        policy, ends = load_policy(name, criterion.name), pairwise([None, *criterion.bin_edges.tolist(), None])
        rows = zip(criterion.labels, ends, policy.embeddings.tolist(), strict=True)
        labels = [{"name": label, "low": low, "high": high, "prompt": prompt} for label, (low, high), prompt in rows]
        entry["criteria"].append({"name": criterion.name, "labels": labels})
    if policy.card.signals:
        entry["ranges"] = {"signals": [each.model_dump() for each in policy.card.signals], "reach": REACH, "open": OPEN}
    return entry


def body_entry(body: Body, card: DatasetCard) -> dict:
    env, feet, spans = body.plain, {}, {}
    for criterion in card.criteria:
        edges = criterion.bin_edges
        margin = np.ptp(edges) / (len(edges) - 1)
        spans[criterion.name] = [edges[0] - margin if edges[0] < 0 else max(edges[0] - margin, 0), edges[-1] + margin]
        if given := criterion.parameters:
            feet[criterion.name] = env.model.geom(given.get("geom") or f"{given['leg']}foot").id
    healthy = None
    if body.terminates:
        low, high = env._healthy_z_range  # noqa: SLF001
        healthy = {"low": low, "high": high, "pitch": env._healthy_angle_range[1]}  # noqa: SLF001
    spread = in_scope(shipped_protocols()["push"].parameters, card.scopes)["spread"]
    return {
        "xml": Path(env.fullpath).read_text("utf-8"),
        "timestep": env.model.opt.timestep,
        "frameSkip": env.frame_skip,
        "resetNoise": env._reset_noise_scale,  # noqa: SLF001
        "topVelocity": body.top_velocity if math.isfinite(body.top_velocity) else None,
        "standingHeight": body.standing_height,
        "healthy": healthy,
        "push": [PUSH_SPREADS * each for each in spread],
        "feet": feet,
        "spans": spans,
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]))
