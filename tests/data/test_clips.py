"""A criterion that is learned from clips, against the function that labelled them."""

from pathlib import Path

import numpy as np
import pytest
from user import CHEETAHS, CIRCLES, refused, run

import stylebench
from stylebench.generation.clips import Clip, read_clips

HEADER = "episode,start,end,label\n"
ROWS = "".join(f"{episode},0,10,{'NA' if episode % 2 else '=slow'}\n" for episode in range(10))


@pytest.mark.parametrize("labels", [("slow", "medium", "fast"), ("slow", "fast")])
def test_it_agrees_with_the_function_on_other_episodes_and_judges_rollouts(labels):
    episodes, names = list(stylebench.load_dataset(CIRCLES).episodes()), np.array(["slow", "medium", "fast"])
    found = [(index, names[np.bincount(each.labels["speed"][100:110]).argmax()]) for index, each in enumerate(episodes)]
    marked = [(index, name) for index, name in found[:30] if name in labels]
    clips = [f"{index},{start},{start + 10},{name}\n" for index, name in marked for start in (100, 300)]
    Path("clips.csv").write_text(HEADER + "".join(clips))
    assert "| given" in run(f"learn-criterion {CIRCLES} clips.csv --name pace")
    data = stylebench.load_dataset(CIRCLES, "pace.toml")
    true, learned = names[data.labels["speed"]], np.array(sorted(labels))[data.labels["pace"]]
    others = (np.arange(len(data)) >= 30_000) & np.isin(true, labels)
    assert np.mean(true[others] == learned[others]) > 0.85
    printed = run(f"evaluate --algo random --dataset {CIRCLES} --criterion pace.toml --preset smoke")
    assert "The judge of pace is learned" in printed
    assert "was learned on the observations" in refused(
        f"evaluate --algo cbc --dataset {CHEETAHS} --criterion pace.toml"
    )
    assert "exists already" in refused(f"learn-criterion {CIRCLES} clips.csv --name pace")


@pytest.mark.parametrize(
    "saved",
    [
        (HEADER + ROWS).encode(),
        ("My clips\n\n" + HEADER.title() + ROWS + ",,,\n").replace(",", "; ").replace("\n", "\r\n").encode("utf-8-sig"),
        ("note," + HEADER + "".join(f'"a, b",{row}\n' for row in ROWS.split())).encode("utf-16"),
    ],
    ids=["plain", "spreadsheet", "notes"],
)
def test_a_file_reads_alike_however_it_was_saved(saved):
    Path("clips.csv").write_bytes(saved)
    assert read_clips(Path("clips.csv"), [10] * 10) == [Clip(e, 0, 10, "NA" if e % 2 else "=slow") for e in range(10)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROWS, "with the header episode,start,end,label"),
        (HEADER + ROWS + "40,0,10,NA", "line 12: the dataset's episodes are 0 to 39"),
        (HEADER + ROWS + "1,990,1001,NA", "no clip of episode 1"),
        (HEADER + ROWS + "1,-5,10,NA", "start must be a whole number"),
        (HEADER + ROWS + "1,9,20,=slow", "lines 3 and 12 give a step two labels"),
        (HEADER + ROWS + "11,0,10,na", "Spell them alike"),
        (HEADER + ROWS + "11,0,10,rare", "too few clips of 'rare': 1 from 1 episodes"),
        (HEADER + ROWS + "11,0,10,", "the label must be a name"),
    ],
    ids=range(8),
)
def test_faulty_clips_are_refused(text, cause):
    Path("clips.csv").write_text(text)
    assert cause in refused(f"learn-criterion {CIRCLES} clips.csv --name pace")
    assert not Path("pace.toml").exists()
