"""The only code that knows an older format of records. It is applied on reading, and the files stay as they are."""

from typing import Any

from stylebench.files import digest

# The first `fast` had other budgets, so its records never stand with today's. These are its hashes.
FIRST_FAST, FIRST_FAST_HASHES = "fast-v0", ("c669c2c0500c3a9f", "af9f28525eeab6f3", "22e8d57a2c8a008e")
FAMILIES = {
    "SORL": ("sorl", "sorl-beta1", "sorl-beta3"),
    "SCIQL": ("sciql", "sciql-style-first", "sciql-task-first"),
    "SCIQL+": ("sciql-plus", "sciql-plus-style-first", "sciql-plus-task-first"),
}


def matches_checksum(fields: dict[str, Any], checksum: Any) -> bool:
    """Format 2's, which was over the sorted keys."""
    return checksum == digest(fields)


def migrated(fields: dict[str, Any]) -> dict[str, Any]:
    """From format 1 or 2 to format 3. A record from before revisions has the first, and JAX's default mode."""
    offline = fields["format"] == "stylebench-record"
    if fields.get("version", 1) == 1:
        fields = _offline_to_2(fields) if offline else _imitation_to_2(fields)
    if offline:
        fields = _offline_to_3(fields)
    return fields | {"version": 3}


def _offline_to_2(fields: dict[str, Any]) -> dict[str, Any]:
    added = {}
    for family, members in FAMILIES.items():
        if fields["algorithm"] in members:
            added["family"] = family
    has_features = fields["preset"] and fields["settings"].get("features")
    return fields | added | ({"sees": ["features"]} if has_features else {})


def _imitation_to_2(fields: dict[str, Any]) -> dict[str, Any]:
    """BCO has gained its noise since, and several Gymnasium tasks their own budget in place of the general one."""
    changed = fields["algorithm"] == "bco" or (not fields["criterion"] and fields["settings"]["rounds"] == 400)
    return fields | {"preset": FIRST_FAST} if changed and fields["preset"] == "fast" else fields


def _offline_to_3(fields: dict[str, Any]) -> dict[str, Any]:
    fields = dict(fields)
    preset_hash = fields.pop("preset_hash", None)
    if preset_hash in FIRST_FAST_HASHES:
        fields["preset"] = FIRST_FAST
    if not fields["external"]:
        fields["code_hash"] = None
    fields["budgeted"] = preset_hash is not None
    fields["prompts"] = sorted(result["label"] for result in [*fields["labels"], *fields.get("unseen", [])])
    return fields
