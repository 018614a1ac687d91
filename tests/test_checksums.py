from pathlib import Path

import numpy as np
import pytest
from user import CIRCLES, records, refused, run

import stylebench
from stylebench.tensors import DamagedFile, load_tensors, save_tensors

COMMAND = f"evaluate --algo cbc --dataset {CIRCLES} --criterion side.toml --preset smoke --jobs 1"


def flip(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)


def test_no_flipped_bit_of_a_file_is_ever_misread():
    path, saved = Path("a.safetensors"), ({"a": np.arange(4.0).reshape(2, 2), "b": np.ones(1, np.int8)}, {"seed": 10})
    save_tensors(path, *saved)
    refusals, size = 0, path.stat().st_size
    for place in range(size):
        flip(path, place)
        try:
            np.testing.assert_equal(load_tensors(path), saved)
        except DamagedFile:
            refusals += 1
        flip(path, place)
    assert refusals > 0.95 * size


def test_what_can_be_made_again_is_and_the_rest_is_refused_by_name(empty_cache, capfd):
    Path("side.toml").write_text('labels = ["west", "east"]\nsignal = "observations[0]"\nedges = [0]')
    run(COMMAND)
    cached = list(empty_cache.rglob("*.safetensors"))
    assert {path.relative_to(empty_cache).parts[0] for path in cached} == {"datasets", "labels", "stages"}
    [policy] = Path("results").rglob("*.safetensors")
    for path in [*cached, policy]:
        flip(path, -20)
    with pytest.raises(stylebench.StylebenchError, match=f"{policy} is damaged"):
        stylebench.load_policy(policy)
    stylebench.evaluate("cbc", CIRCLES, "side.toml", preset="smoke", jobs=1, out="again")
    assert capfd.readouterr().err.count("will be made again") == len(cached)
    assert records("again")[0].labels == records()[0].labels
    run(COMMAND)
    assert stylebench.load_policy(policy).criterion == "side"

    [file] = Path("results").glob("*.jsonl")
    flip(file, file.read_bytes().index(b'"returns":[') + 11)
    assert f"{file}:1 is damaged" in refused("leaderboard results")
