"""That the speed benchmark runs. No figure of it is checked."""

import pytest
from user import CIRCLES, refused, run


@pytest.mark.parametrize(("part", "rows"), [("samplers", 4), ("protocols", 4)])
def test_a_part_prints_its_table(part, rows, monkeypatch):
    monkeypatch.setattr("stylebench.bench.data.DATASETS", [CIRCLES])
    printed = run(f"bench --part {part} --device cpu")
    assert f"## {part}" in printed and printed.count(f"| {CIRCLES} |") == rows


def test_the_part_that_runs_a_grid(monkeypatch):
    monkeypatch.setattr(
        "stylebench.bench.grids.SAMPLE",
        {"algorithms": "cbc", "datasets": CIRCLES, "criteria": "speed", "preset": "smoke"},
    )
    assert "Measured: 1 records" in run("bench --part grid --device cpu")


def test_the_part_on_growth(monkeypatch):
    for name in ("RECORDS", "STEPS", "TIMED"):
        monkeypatch.setattr(f"stylebench.bench.growth.{name}", 5)
    assert run("bench --part growth --device cpu").count("\n| ") == 4


def test_an_unknown_part_is_refused():
    assert "Did you mean samplers" in refused("bench --part sampler")
