"""What stylebench adds to a Minari dataset's metadata.json."""

import json
from typing import Any, Literal

from gymnasium.envs.registration import EnvSpec
from pydantic import ConfigDict

from stylebench.data.cards import DatasetCard
from stylebench.files import digest
from stylebench.schema import Strict

FORMAT_VERSION = 2
_MEANINGS: dict[str | None, str] = {
    "success": "a success",
    "either": "a success or a failure, as the info `is_success` says",
    "timeout": "a timeout",
}


class Metadata(Strict):
    model_config = ConfigDict(extra="ignore")  # Minari's other keys

    stylebench_format: Literal[1, 2] = 2  # 1 has only flat spaces, and no `observation_keys` on its card
    card: DatasetCard
    env_spec: str
    ref_min_score: float
    ref_max_score: float
    label_legend: dict[str, list[str]]
    label_shares: dict[str, list[float]]
    criterion_hashes: dict[str, str]
    returns: dict[str, float]  # worst, mean and best
    total_episodes: int
    total_steps: int
    recipe: dict[str, Any]
    seed: int
    command: str  # makes this dataset again
    library_versions: dict[str, str]
    content_hash: str

    @property
    def spec(self) -> EnvSpec:
        return EnvSpec.from_json(self.env_spec)


def checksum(fields: dict[str, Any]) -> str:
    """Of the metadata itself; `content_hash` covers the arrays."""
    return digest({name: fields.get(name) for name in Metadata.model_fields})


def description(metadata: Metadata) -> str:
    """The label legend goes here too, because it is all that `minari show` prints."""
    lines = [metadata.card.description, "", 'Programmatic labels, in `infos["labels"][criterion]`:', ""]
    for criterion in metadata.card.criteria:
        labels = ", ".join(f"{index} {name}" for index, name in enumerate(criterion.labels))
        lines.append(f"- `{criterion.name}`: {labels}")
    return "\n".join(lines)


def datasheet(card: DatasetCard, metadata: Metadata | None) -> str:
    """A Markdown page on what a dataset holds and, once it is generated, where it came from."""
    lines = [
        f"# {_text(card.name)}\n\n{_text(card.description)}\n",
        f"- Minari id: `stylebench/{card.name}`",
        f"- Environment: {_text(card.environment)}",
        f"- Reference returns: {card.reference_returns[0]:g} and {card.reference_returns[1]:g}",
        *([f"- A termination is {_MEANINGS[card.terminations]}"] if card.terminations in _MEANINGS else []),
        *(f"- Observation columns {a} to {b - 1}: {_text(key)}" for key, (a, b) in card.observation_keys.items()),
        *(_contents(metadata) if metadata else [f"- Not generated yet: `stylebench generate {card.name}`"]),
        "\n## Labels\n\nAll labels are programmatic: a function of the trajectory computes them.",
        *(f"That of {_text(each.name)} is learned from marked clips." for each in card.criteria if each.is_learned),
    ]
    for criterion in card.criteria:
        lines.append(f"\n### {_text(criterion.name)}\n\n{_text(criterion.description)}\n")
        lines.append("| label | name | promptable | share |\n|--:|---|---|--:|")
        for index, name in enumerate(criterion.labels):
            share = f"{metadata.label_shares[criterion.name][index]:.1%}" if metadata else "–"
            lines.append(f"| {index} | {_text(name)} | {'yes' if index in criterion.prompts else 'no'} | {share} |")
    if metadata:
        lines.append(f"\n## How it was made\n\n    {metadata.command}\n\nSeed {metadata.seed}, with this recipe:\n")
        lines += [f"    {key} = {json.dumps(value, ensure_ascii=False)}" for key, value in metadata.recipe.items()]
    return "\n".join(lines) + "\n"


def _contents(metadata: Metadata) -> list[str]:
    returns = metadata.returns
    return [
        f"- Size: {metadata.total_steps:,} steps in {metadata.total_episodes:,} episodes",
        f"- Episode returns: worst {returns['worst']:,.1f}, mean {returns['mean']:,.1f}, best {returns['best']:,.1f}",
        f"- Content hash: `{metadata.content_hash}`",
        f"- Made with: {', '.join(f'{name} {version}' for name, version in metadata.library_versions.items())}",
    ]


def _text(text: str) -> str:
    return "".join(f"\\{c}" if c in "\\`*<>[]|&" else c for c in " ".join(text.split()))
