"""A row has one source, a filter changes no figure, and a table shows what its author chooses."""

import pytest
from made_up import record, save
from user import refused, run, table, told

from stylebench.report.leaderboard import shipped_records
from stylebench.results.files import read_records

CIRCLES = "circle2d-navigate-v0"
MINE = {"algorithm": "mine", "external": True}


@pytest.fixture(scope="module")
def cbc():
    held = (record for record, _ in read_records(shipped_records() / f"{CIRCLES}.jsonl"))
    wanted = "cbc", "fast", "hold", {}
    return [each for each in held if (each.algorithm, each.preset, each.protocol, each.overrides) == wanted]


def alignments(options=""):
    return table("ranking", options).set_index("algorithm")["alignment"].to_dict()


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"code_hash": "a-1"}, {"code_hash": "a-2"}),
        ({"code_hash": "a-1", "reads": {"file a": "1"}}, {"code_hash": "a-1", "reads": {"file a": "2"}}),
        ({"revision": 1}, {"revision": 2}),
    ],
)
def test_two_versions_of_a_method_are_two_rows(older, newer):
    save([record([10], created="1", **MINE | older), record([90], dataset="other-v0", created="2", **MINE | newer)])
    assert alignments() == {"mine (external)": 90, "mine (older code) (external)": 10}
    assert alignments("--algo mine") == alignments()


def test_tuning_seeds_are_only_in_the_sweep():
    save([record([10]), record([90], seed=100), record([50], seed=100, algorithm="cbc")])
    assert alignments() == {"sciql": 10, "cbc": 50}
    assert "Those of cbc are tuning seeds" in run("leaderboard results --table ranking")
    assert table("sweep", "--by criterion").set_index("algorithm")["alignment"]["sciql"] == 90


def test_no_seed_of_a_repeat_joins_a_shipped_row(cbc):
    save([cbc[0].model_copy(update={"seed": seed}) for seed in range(5)])
    command = f"leaderboard --dataset {CIRCLES} --algo cbc --format csv"
    assert run(f"{command} results --shipped") == run(command)


@pytest.mark.parametrize(("seeds", "cause"), [([17, 42], "lacks seeds [3, 4"), ([3], "lacks seeds [3]")])
def test_validate_takes_no_picked_seeds(cbc, seeds, cause):
    own = [each.model_copy(update=MINE) for each in cbc]
    assert "valid" in run(f"validate {save(own)}")
    assert cause in refused(f"validate {save(own + [own[0].model_copy(update={'seed': seed}) for seed in seeds])}")


def test_validate_takes_one_version_of_the_code(cbc):
    own = [each.model_copy(update=MINE | {"code_hash": f"a-{each.criterion}"}) for each in cbc]
    assert "several versions of its code" in refused(f"validate {save(own)}")


@pytest.mark.parametrize("chosen", ["", "--algo a", "--algo a --algo c"])
def test_a_filter_leaves_a_familys_figures_as_they_are(chosen):
    points = {"a": (80, 10), "b": (60, 50), "c": (20, 70)}
    save([record([x], [y], algorithm=name, external=True, family="F") for name, (x, y) in points.items()])
    area = 80 * 10 + 60 * 40 + 20 * 20
    assert table("ranking", chosen)["hypervolume"][0] == table("tradeoff", chosen)["F hypervolume"].item() == area
    assert table("style-task", "--by dataset --algo b")["b (external)"].tolist() == [60, 50, -25, 400]


@pytest.mark.parametrize(
    ("fields", "command", "reason"),
    [
        ({"preset": "smoke"}, "leaderboard results --preset fast", "mine. See --preset smoke"),
        ({"protocol": "noise"}, "leaderboard results", "mine. See --preset fast --protocol noise"),
        ({"criterion": "own"}, "leaderboard results --table ranking", "leaves out mine: no score on a dataset's own"),
        ({"criterion": "own"}, "plot tradeoff results", "leaves out mine: no score on all"),
    ],
)
def test_a_method_that_is_left_out_is_named(fields, command, reason):
    save([record(), record(**MINE | fields)])
    assert reason in told(command)


def test_a_table_of_alignment_is_never_empty_for_want_of_the_suites_columns():
    save([record([70], algorithm="sciql-style-first")])
    assert table("alignment", "--by dataset")["sciql-style-first"].item() == 70


@pytest.mark.parametrize(("delays", "shown"), [([10, 30, 100], "30.0"), ([10, 100, 100], "never")])
def test_a_prompt_that_is_never_followed_has_no_delay(delays, shown):
    switched = record(protocol="switch")
    label = switched.labels[0].model_copy(update={"follow_steps": delays, "after_change": [0.0] * 100})
    save([record(), switched.model_copy(update={"labels": [label]})])
    assert run("leaderboard results --table robustness --by dataset").endswith(f" {shown} |\n")
    assert str(table("robustness", "--by dataset")["steps to follow"].item()) == shown


def test_a_caption_names_its_tasks_and_holds_only_the_notes_that_apply():
    save([record(dataset=CIRCLES, training_seconds=3, seconds=60), record(dataset=CIRCLES, criterion="own", seed=1)])
    *_, caption = run("leaderboard results --table ranking").split("\n\n### main")[0].partition("\n\n")
    assert caption == (
        f"Suite: main. Datasets: {CIRCLES}. Criteria: speed. Methods are ranked by alignment. Preset: fast. Seeds: 1. "
        "Episodes for each label: 1. Training is the mean for one task and seed, with shared stages counted in full, "
        "and compares only on one device."
    )
    assert table("ranking")[["training (s)", "device"]].to_numpy().tolist() == [[3, "x"]]


def test_columns_and_names_are_the_authors():
    save([record([70], [20]), record([10], **MINE)])
    assert "device |" not in run("leaderboard results --table ranking")
    options = "--table ranking --column device --column alignment --rename sciql=SCIQL --rename alignment=Style"
    lines = run(f"leaderboard results {options} --rename 'mine=Ours & co' --format latex").splitlines()
    assert r"rank & algorithm & device & Style \\" in lines
    assert r"1 & SCIQL & x & 70.0 \\" in lines
    assert r"2 & Ours \& co & x & 10.0 \\" in lines
    assert "Datasets: Rail. Criteria: speed." in run("leaderboard results --table ranking --rename data-v0=Rail")
    assert list(table("alignment", "--by dataset --column mine")) == ["dataset", "mine (external)"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out lb.xlsx", "cannot tell the format"),
        ("--out lb.csv --format latex", "contradicts"),
        ("--paper --protocol noise", "only under hold"),
        ("--format html --table ranking", "chooses its own tables"),
        ("--table ranking --column alignmnt", "Did you mean alignment"),
        ("--rename sciql", "OLD=NEW"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, cause):
    assert cause in refused(f"leaderboard {save([record(), record(protocol='noise')])} {options}")
