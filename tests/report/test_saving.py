import json
from pathlib import Path

import pytest
from made_up import record
from user import records

from stylebench.results import files
from stylebench.results.files import as_line, save_record

OUT, FILE = Path("results"), Path("results/data-v0.jsonl")


def scores():
    return {each.seed: each.labels[0].alignment for each in records()}


def test_a_new_record_is_saved_without_reading_the_others(monkeypatch):
    save_record(record([10]), OUT)
    with monkeypatch.context() as patch:
        patch.setattr(files, "read_text", lambda *_: pytest.fail("it read the file"))
        save_record(record([20], seed=1), OUT)
    assert scores() == {0: 10, 1: 20}


@pytest.mark.parametrize("index", [None, "", "0123", "\udcff"])
def test_a_file_that_changed_behind_its_index_never_gets_a_run_twice(index):
    save_record(record([10]), OUT)
    FILE.write_text(FILE.read_text() + as_line(record([20], seed=1)).rstrip())
    if index is not None:
        Path("results/.data-v0.index").write_text(index, errors="surrogateescape")
    save_record(record([30], seed=1), OUT)
    save_record(record([40], seed=2), OUT)
    assert len(records()) == 3 and scores() == {0: 10, 1: 30, 2: 40}


def test_a_line_that_another_tool_wrote_again_keeps_its_checksum():
    save_record(record([10], algorithm="été"), OUT)
    FILE.write_text(json.dumps(json.loads(FILE.read_text())))
    assert scores() == {0: 10}
