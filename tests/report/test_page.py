"""The web page, in a real browser."""

import io
import itertools
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from browsing import chromium, find
from made_up import AWKWARD_NAME, papers_records, record, save
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from user import CIRCLES, ROOT, records, run

VARY = "halfcheetah-vary-v0"
pytestmark = pytest.mark.xdist_group("page")


@pytest.fixture
def browser():
    with chromium() as browser:
        yield browser
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    runpy.run_path(str(ROOT / "leaderboard/publish.py"))["publish"](folder, "https://example.org/stylebench")
    return folder


def visit(browser, page, choices=""):
    browser.get(f"{Path(page).absolute().as_uri()}#{choices}")
    browser.execute_script("show()")  # a change of address is handled a moment later


def shown(browser, section):
    """The first words of each cell that can be seen, the header first."""
    rows = f"[...document.querySelectorAll('{section} tr:not(.heading)')].filter(row => row.checkVisibility())"
    return browser.execute_script(f"return {rows}.map(r => [...r.cells].map(c => c.firstChild.textContent.trim()))")


def saved(browser, section, file):
    find(browser, f"{section} .exports button").send_keys("\n")
    WebDriverWait(browser, 60).until(lambda _: Path(file).exists())
    return pd.read_csv(file)


def test_the_shipped_pages_figures_are_the_csvs(browser, site):
    assert (site / "index.html").stat().st_size < 3e6
    scores = pd.read_csv(site / "leaderboard.csv").query("preset == 'fast'")
    scores = scores.set_index(["dataset", "criterion", "algorithm", "metric"])["mean"].to_dict()
    seen = set()
    for metric, (dataset, criterion) in itertools.product(["alignment", "normalized_return"], {k[:2] for k in scores}):
        visit(browser, site / "index.html", f"dataset={dataset}&criterion={criterion.replace('+', '%2B')}")
        (_, _, *columns), *rows = shown(browser, "#ranking")
        column = 2 + columns.index(metric.replace("_", " "))
        for key, figure in (((dataset, criterion, row[1], metric), row[column]) for row in rows):
            if key in scores and "success" not in columns:
                assert abs(float(figure) - scores[key]) < 0.0501, key
            seen.add(key)
    assert seen >= {key for key in scores if key[3] != "success"}
    visit(browser, site / "index.html", f"dataset={VARY}&metric=normalized_return")
    (_, *columns), *rows = shown(browser, "#scores")
    for name, *figures in rows:
        expected = [scores[VARY, column, name, "normalized_return"] for column in columns]
        assert list(map(float, figures)) == pytest.approx(expected, abs=0.0501)


def test_every_table_obeys_the_filters_and_an_empty_one_says_why(browser, site):
    visit(browser, site / "index.html", "dataset=walker2d-vary-v0&criterion=angle&algo=cbc&algo=sciql")
    assert Select(find(browser, "[name=suite]")).first_selected_option.text == "walker2d"
    chosen = "--dataset walker2d-vary-v0 --criterion angle --algo sciql --algo cbc --by criterion --format csv --table"
    for name, columns in (("falls", ["episodes that fell (%)", "alignment while up"]), ("robustness", ["push"])):
        printed = pd.read_csv(io.StringIO(run(f"leaderboard {chosen} {name}")))[["algorithm", *columns]]
        pd.testing.assert_frame_equal(saved(browser, f"#{name}", f"{name}.csv")[printed.columns], printed)
    assert "The paper has no figure" in find(browser, "#paper").text
    assert len(browser.find_elements("css selector", "#plot circle")) == 2

    visit(browser, site / "index.html", "raw=on")
    names = [row[1] for row in shown(browser, "#ranking")]
    assert (names[1], "sciql-plus" in names) == ("sciql", False)
    visit(browser, site / "index.html", "raw=on&algo=scmb")
    assert "on raw observations alone" in find(browser, "#ranking").text
    visit(browser, site / "index.html", "suite=state-only&dataset=ant-expert-v0")
    assert [row[0] for row in shown(browser, "#imitation")[1:]] == ["bco", "dpo", "gaifo"]
    assert "inverse model" in find(browser, "#imitation").text
    assert not find(browser, "#ranking").is_displayed()


def test_ranks_among_ticked_methods_are_the_commands_and_the_papers_figures_are_saved(browser, site):
    visit(browser, site / "index.html", "algo=cbc&algo=sciql&algo=scmb")
    chosen = "--suite main --algo cbc --algo sciql --algo scmb"
    printed = pd.read_csv(io.StringIO(run(f"leaderboard {chosen} --table ranking --format csv")))
    columns = ["rank", "algorithm", "alignment", "normalized return", "hypervolume", "robustness"]
    pd.testing.assert_frame_equal(saved(browser, "#ranking", "ranking.csv")[columns], printed[columns])
    paper = saved(browser, "#paper", "beside the paper.csv").set_index("algorithm")
    assert paper.loc["sciql", "alignment, the paper's own"] == pytest.approx(77, abs=0.1)
    assert "a tenth" in find(browser, "#paper").text


def test_no_name_in_the_plot_covers_another_and_no_two_families_share_a_colour(browser, site):
    visit(browser, site / "index.html")
    boxes = [name.rect for name in browser.find_elements("css selector", "#plot g text")]
    assert len(boxes) > 15
    for a, b in itertools.combinations(boxes, 2):
        sides = ("x", "width"), ("y", "height")
        assert min(min(a[p] + a[size], b[p] + b[size]) - max(a[p], b[p]) for p, size in sides) < 3
    colours = [group.value_of_css_property("fill") for group in browser.find_elements("css selector", "#plot g")]
    assert len(set(colours)) == len(colours)


def test_a_visitor_narrows_sorts_shares_and_takes_a_table_away_by_keyboard(browser):
    papers = [each for each in papers_records("criterion") if each.dataset == VARY]
    place = {"dataset": VARY, "criterion": "speed", "card_criteria": papers[0].card_criteria}
    name = f"{AWKWARD_NAME}</script><i>"
    save([*papers, record([7], algorithm=name, external=True, preset=None, **place)])
    run("leaderboard results --out board.html")
    visit(browser, "board.html")
    theirs = f"{name} (external)"
    assert [row[:2] for row in shown(browser, "#ranking")[1::10]] == [["1", "sciql"], ["1", theirs]]

    find(browser, "[name=criterion]").send_keys("speed")
    find(browser, "form summary").send_keys("\n")
    for each in ("cbc", name):
        find(browser, f"[value='{each}']").send_keys(" ")
    find(browser, "#ranking th:nth-child(3) button").send_keys("\n")
    browser.switch_to.active_element.send_keys("\n")
    browser.refresh()  # as whoever is sent the address
    assert [row[:2] for row in shown(browser, "#ranking")[1:]] == [["2", theirs], ["1", "cbc"]]
    assert saved(browser, "#ranking", "ranking.csv")["algorithm"].tolist() == [f"'{theirs}", "cbc"]
    assert "trained elsewhere" in find(browser, "#commands").text

    if not shutil.which("pdflatex"):
        pytest.skip("needs LaTeX")
    latex = find(browser, "#ranking textarea").get_property("value")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(f"{preamble}\n{latex}\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, capture_output=True, input="")
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)
    assert text.index("</script><i> (external)") < text.index("cbc")


def test_the_shown_command_repeats_the_result(browser):
    options = "--preset smoke --set policy_steps=100 --first-seed 3 --seeds 2"
    run(
        f"evaluate --algo cbc --algo random --dataset {CIRCLES} --criterion speed --criterion radius {options} --jobs 1"
    )
    run("leaderboard results --out board.html")
    visit(browser, "board.html", "criterion=radius&algo=cbc")
    [command] = find(browser, "#commands").text.splitlines()
    run(f"{command.removeprefix('stylebench')} --out again --jobs 1")
    wanted = [each for each in records() if (each.algorithm, each.criterion) == ("cbc", "radius")]
    assert [(each.key, each.labels) for each in records("again")] == [(each.key, each.labels) for each in wanted]


def test_the_shipped_pages_commands_are_understood(browser, site, module, empty_store):
    visit(browser, site / "index.html", f"dataset={VARY}&criterion=speed%2Btorso_height&algo=scmb&algo=cbc")
    install, repeat = find(browser, "#repeat pre").text.splitlines()
    assert install == "pip install git+https://example.org/stylebench"
    assert "Records: 6," in run(f"{repeat.removeprefix('stylebench')} --dry-run")

    module("method = stylebench.Method(lambda task: None)")
    train, show, check = (shlex.split(line)[1:] for line in find(browser, "#submit pre").text.splitlines())
    assert "mine:method" in run(f"{shlex.join(train)} --dry-run")
    ours = [each for each in records(ROOT / f"leaderboard/records/{VARY}.jsonl") if each.algorithm == "scbc"]
    mine = {"algorithm": "mine:method", "external": True}
    save(each.model_copy(update=mine) for each in ours if each.preset == "fast")
    run(shlex.join(show))
    assert "mine:method: valid" in run(shlex.join(check))
    assert Path("leaderboard.html").stat().st_size < 2.5e6
