"""`ngsim`: its three forms of file, and the dataset that it makes of them."""

from pathlib import Path

import minari
import numpy as np
import pandas as pd
import pytest
from freeway import FOOT, FREEWAY, I80_TIME, US101_TIME, lively, published, shared, steady, track
from user import refused, run, told

import stylebench
from stylebench.envs.driving.tracks import smoothed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def combined(**places):
    """As the export has it: other letter case, quoted thousands, repeated rows, no order and a byte-order mark."""
    rows = pd.concat(rows.assign(Int_ID="", Location=place.replace("_", "-")) for place, rows in places.items())
    rows = pd.concat([rows, rows[:100]]).sample(frac=1, random_state=0).rename(columns={"v_Length": "v_length"})
    rows["Local_Y"] = rows["Local_Y"].map("{:,}".format)
    rows.to_csv("combined.csv", index=False, encoding="utf-8-sig")
    return "combined.csv"


def test_the_three_forms_give_one_dataset(empty_store):
    rows = steady()
    Path("period.txt").write_text(rows.to_string(header=False, index=False))
    rows.to_csv("period.csv.gz", index=False, lineterminator="\r\n")
    export = combined(i_80=rows, us_101=steady(12, US101_TIME), peachtree=steady(3).assign(v_Class=0))
    assert "Repeated rows left out: 100." in told(f"ngsim {export} --location I-80 --name a-v0")
    assert "2005-04-13 15:58: 40 vehicles" in told("ngsim period.txt --name b-v0")
    assert run("ngsim period.csv.gz --name c-v0") == "stylebench/c-v0\n"
    assert len({stylebench.load_dataset(f"{name}-v0").content_hash for name in "abc"}) == 1


def test_units_neighbours_and_labels_by_hand(empty_store):
    episodes = list(stylebench.load_dataset(published(steady())).episodes())
    third = [episode for episode in episodes if episode.observations[0, 1] < 12 * FOOT][2]
    x, own, right, speed = 135 + 50, 6, 18, 50  # it is taken over at 135 feet, the first place past 40 m
    places = [(x, own)] * 3 + [(x - 150, own), (x + 150, own), (x - 100, right), (x + 50, right)]
    assert third.observations[10] == pytest.approx(FOOT * np.ravel([(*place, speed, 0) for place in places]), abs=1e-3)
    assert third.rewards == pytest.approx(5 * FOOT, abs=1e-3)
    assert third.actions == pytest.approx(0, abs=1e-3)
    assert len(third) == 147  # from 135 feet to 264 m, which is 40 m before the road's end
    assert stylebench.load_dataset(FREEWAY).criteria["headway"].values(third)[10] == pytest.approx(
        (45.72 - 4.5) / 15.24
    )
    assert [third.labels[name][10] for name in ("headway", "harshness", "lane", "offset")] == [3, 0, 0, 1]


def test_periods_that_reuse_ids_and_frames_never_meet(empty_store):
    steady().to_csv("first.csv", index=False)
    steady(time=I80_TIME + 900_000).assign(Local_Y=lambda rows: rows["Local_Y"] + 1).to_csv("second.csv", index=False)
    assert told("ngsim first.csv second.csv --name both-v0").count("40 vehicles") == 2
    one, both = (stylebench.load_dataset(name) for name in (published(steady()), "both-v0"))
    assert both.metadata.total_episodes == 2 * one.metadata.total_episodes
    assert both.observations[:100] == pytest.approx(one.observations[:100])


def test_one_lane_depends_on_no_other_lane_and_on_no_size(empty_store):
    rows = lively()
    excerpt = rows[rows["Lane_ID"] == 2].assign(Local_X=0, v_Length=1, v_Width=1)
    whole, part = (stylebench.load_dataset(published(r, n, lane=2)) for r, n in [(rows, "a-v0"), (excerpt, "b-v0")])
    assert whole.content_hash == part.content_hash
    assert list(whole.criteria) == ["headway", "harshness", "speed"]


def test_no_held_out_car_is_in_the_data_even_as_a_neighbour(empty_store):
    """Each car keeps to a line of its own, which tells it from the others."""
    rows = steady(300).assign(Local_X=lambda rows: rows["Local_X"] + rows["Vehicle_ID"] / 1000)
    seen = stylebench.load_dataset(published(rows)).observations[:, 1::4] / FOOT
    env = minari.load_dataset(f"stylebench/{FREEWAY}").recover_environment()
    scored = [env.reset(seed=seed)[0][1] / FOOT for seed in range(1000)]
    in_data, held_out = (set(np.round(1000 * (np.ravel(lines) % 12 - 6))) for lines in (seen, scored))
    assert not in_data & held_out
    assert len(held_out) == pytest.approx(0.15 * 600, abs=3)
    assert len(in_data) > 450
    assert {int(vehicle - 1) // 201 for vehicle in held_out} == {0, 1, 2}  # from each third of the period


def test_stored_actions_replay_the_stored_states_and_follow_the_recording():
    dataset = minari.load_dataset(f"stylebench/{shared()}")
    env, recorded = dataset.recover_environment(), lively().groupby("Vehicle_ID")
    for episode in dataset.iterate_episodes(range(0, len(dataset), 20)):
        first, _ = env.reset(options={"car": episode.infos["car"][0]})
        states, rewards, ends, _, infos = zip(*map(env.step, episode.actions), strict=True)
        assert np.array([first, *states]) == pytest.approx(episode.observations, abs=1e-4)
        assert (list(ends), infos[-1]["is_success"]) == (episode.terminations.tolist(), True)
        assert rewards == pytest.approx(episode.rewards)
    driven = dataset[0].observations[:, :2]
    raw = FOOT * recorded.get_group(1)[["Local_Y", "Local_X"]].to_numpy()
    raw = raw[np.argmin(abs(raw[:, 0] - driven[0, 0])) :][: len(driven)]
    assert abs(driven - raw).max() < 0.3


def test_smoothing_is_a_mean_of_15_frames_that_keeps_a_steady_speed_to_the_ends():
    bump = np.where(np.arange(40) == 20, 15.0, 0)
    found = smoothed(np.r_[3.0 * np.arange(30), bump], np.array([0, 30, 70]))
    assert found == pytest.approx(np.r_[3 * np.arange(30), abs(np.arange(40) - 20) <= 7])


def changed(column, value):
    rows = steady().astype({column: object})
    rows.loc[6, column] = value
    return rows.to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", "", "bad.csv cannot be read"),
        ("name,age\nada,36\n", "", "bad.csv is not an NGSIM trajectory file: it has no column Vehicle_ID"),
        ("1 2 3\n", "", "bad.csv has 3 columns"),
        (steady()[:0].to_csv(index=False), "", "bad.csv has no rows"),
        (steady().to_csv(index=False)[:-30], "", "bad.csv is broken: v_Length in row 8,040"),
        (changed("Local_Y", "n/a"), "", "bad.csv is broken: Local_Y in row 7"),
        (changed("v_Class", 9), "", "v_Class in row 7"),
        (steady().assign(Int_ID=1).to_csv(index=False), "", "bad.csv holds a street"),
        (steady().assign(Location="peachtree").to_csv(index=False), "", "bad.csv holds peachtree"),
        (steady().to_csv(index=False), "--location us-101", "bad.csv holds i-80"),
        (steady().to_csv(index=False), "--location i80", "Did you mean i-80"),
        (steady().to_csv(index=False), "--lane 3", "The lanes are 1, 2."),
        (steady(1).to_csv(index=False), "--lane 1", "too few cars"),
        (pd.concat([steady(), track(1, 110, [9.0])]).to_csv(index=False), "", "vehicle 1 in two places at frame 110"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_a_broken_or_foreign_file_is_refused_by_name(text, options, cause, empty_store):
    Path("bad.csv").write_text(text)
    assert cause in refused(f"ngsim bad.csv --name bad-v0 {options}")
    assert "bad-v0" not in run("list")


def test_two_freeways_need_a_choice_and_a_name_is_never_taken_unasked(empty_store):
    assert "--location" in refused(f"ngsim {combined(i_80=steady(), us_101=steady(9, US101_TIME))} --name a-v0")
    assert "--force" in refused(f"ngsim {published(steady())}.csv --name {FREEWAY}")


@pytest.mark.parametrize(
    "command",
    ["evaluate --suite driving", "imitate --algo bco --demos-from i80-lane1-v0", "generate i80-lane1-v0"],
)
def test_without_the_dataset_commands_say_what_to_download_and_run(command, empty_store):
    said = refused(command)
    assert "doi:10.21949/1504477" in said
    assert "stylebench ngsim trajectories-0400-0415.txt --lane 1 --name i80-lane1-v0" in said
