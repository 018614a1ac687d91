"""Records of earlier formats. The samples in stored/ are what those releases wrote."""

import json
import shutil
from pathlib import Path

import pytest
from made_up import record, save
from user import ROOT, records, refused, run, table

import stylebench
from stylebench.results.files import save_record

FIRST_FAST = "c669c2c0500c3a9f"  # its `preset_hash`


def stored(version, name="records", **changes):
    fields = json.loads((ROOT / f"tests/stored/format-{version}/{name}.jsonl").read_text())
    fields.pop("checksum", None)
    return fields | changes


def write(*lines):
    Path("old").mkdir(exist_ok=True)
    Path("old/records.jsonl").write_text("".join(json.dumps(fields) + "\n" for fields in lines))


def test_a_record_of_the_first_fast_has_a_preset_of_its_own():
    write(stored(1, preset="fast", preset_hash=FIRST_FAST, algorithm="sciql"))
    [old] = records("old")
    assert (old.preset, old.family, old.revision, old.prompts) == ("fast-v0", "SCIQL", 1, [0, 1])
    assert set(stylebench.leaderboard("old")["preset"]) == {"fast-v0"}
    save([old.model_copy(update={"preset": "fast", "seed": 1})], "new")
    assert "--preset fast; --preset fast-v0" in refused("leaderboard old new")
    assert set(stylebench.leaderboard("old", "new", preset="fast")["seeds"]) == {1}


def test_an_imitation_of_the_first_fast_stands_beside_todays():
    then = stored(1, "imitation", preset="fast", returns=[10])
    write(then, then | {"algorithm": "bco"}, stored(2, "imitation", preset="fast", algorithm="bco", returns=[30]))
    Path("old").rename("results")
    rows = [(row.algorithm, row.preset.split()[0], row.seeds) for row in table("imitation").itertuples()]
    assert rows == [("bco", "fast", 1), ("dpo", "fast", 1), ("bco", "fast-v0", 1)]


def test_a_record_of_format_2_stays_current(empty_store):
    folder = ROOT / "tests/stored/format-2"
    shutil.copytree(folder / "minari", empty_store)
    Path("results").mkdir()
    shutil.copy(folder / "records.jsonl", "results/circle2d-inplace-e3-v0.jsonl")
    command = f"evaluate --algo cbc --dataset circle2d-inplace-e3-v0 --criterion {folder}/hurry.toml --preset smoke"
    assert "results holds 1" in run(f"{command} --dry-run")


@pytest.mark.parametrize("version", [1, 2])
def test_saving_beside_an_old_record_leaves_its_line_as_it_was(version):
    line = (ROOT / f"tests/stored/format-{version}/records.jsonl").read_text()
    file = Path("circle2d-inplace-e3-v0.jsonl")
    file.write_text(line)
    for alignment in (10, 20):
        save_record(record([alignment], dataset=file.stem), Path())
    assert file.read_text().startswith(line)
    assert [each.labels[0].alignment for each in records(file)[1:] + records(file.with_suffix(".replaced"))] == [20, 10]


def test_a_damaged_old_record_is_named():
    line = (ROOT / "tests/stored/format-2/records.jsonl").read_text()
    Path("old.jsonl").write_text(line.replace('"seed":0', '"seed":1'))
    assert "old.jsonl:1 is damaged" in refused("leaderboard old.jsonl")
    write({key: value for key, value in stored(1).items() if key != "labels"})
    assert "records.jsonl:1: not a whole record" in refused("leaderboard old")
