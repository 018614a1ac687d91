"""The web page, in a real browser at a phone's width."""

import io
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from made_up import AWKWARD_NAME, papers_records, record, save
from selenium import webdriver
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from user import run

VARY = "halfcheetah-vary-v0"


@pytest.fixture
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": 390, "height": 800}})
    options.add_experimental_option("prefs", {"download.default_directory": str(Path.cwd())})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
        assert browser.get_log("browser") == []


def shown(browser, section):
    """The first words of each cell that can be seen, the header first."""
    rows = f"[...document.querySelectorAll('{section} :not(.heading) > tr')].filter(row => row.checkVisibility())"
    return browser.execute_script(f"return {rows}.map(r => [...r.cells].map(c => c.firstChild.textContent.trim()))")


def test_the_shipped_pages_figures_are_the_csvs(browser):
    page = Path("leaderboard.html").absolute()
    run(f"leaderboard --paper --out {page}")
    assert page.stat().st_size < 3e6
    scores = pd.read_csv(io.StringIO(run("leaderboard --format csv"))).query("preset == 'fast'")
    scores = scores.set_index(["dataset", "criterion", "algorithm", "metric"])["mean"].to_dict()
    seen = set()
    for metric in ("alignment", "normalized_return"):
        for dataset in dict.fromkeys(["", *(key[0] for key in scores)]):
            browser.get(f"{page.as_uri()}#dataset={dataset}&metric={metric}")
            (_, *columns), *rows = shown(browser, "#scores")
            for name, column, figure in ((r[0], *each) for r in rows for each in zip(columns, r[1:], strict=True)):
                key = *((dataset, column) if dataset else (column, "all")), name, metric
                assert figure == "–" if key not in scores else abs(float(figure) - scores[key]) < 0.0501
                seen.add(key)
    assert seen >= {key for key in scores if "+" not in key[1]}
    browser.get(f"{page.as_uri()}#dataset={VARY}")
    for _, name, alignment, *_ in shown(browser, "#ranking")[1:]:
        assert abs(float(alignment) - scores[VARY, "all", name, "alignment"]) < 0.0501


def test_a_visitor_narrows_sorts_shares_and_takes_a_table_away_by_keyboard(browser):
    def find(selector):
        return browser.find_element("css selector", selector)

    papers = [each for each in papers_records("criterion") if each.dataset == VARY]
    place = {"dataset": VARY, "criterion": "speed", "card_criteria": papers[0].card_criteria}
    save([*papers, record([7], algorithm=AWKWARD_NAME, external=True, preset=None, **place)])
    run("leaderboard results --paper --out board.html")
    browser.get(Path("board.html").absolute().as_uri())
    theirs = f"{AWKWARD_NAME} (external)"
    assert [row[:2] for row in shown(browser, "#ranking")[1::10]] == [["1", "sciql"], ["1", theirs]]

    Select(find("[name=criterion]")).select_by_value("speed")
    find("#ranking summary").send_keys("\n")
    for name in ("cbc", AWKWARD_NAME):
        find(f"[value='{name}']").send_keys(" ")
    assert "paper's" not in find("#scores .view:not([hidden])").text
    find("[name=paper]").send_keys(" ")
    browser.refresh()  # as whoever is sent the address
    assert [row[1] for row in shown(browser, "#ranking")[1:]] == ["cbc", theirs]
    assert "paper's" in find("#scores .view:not([hidden])").text
    assert sum(mark.is_displayed() for mark in browser.find_elements("css selector", "#tradeoff .rank")) == 2

    for _ in range(2):
        find("#ranking .view:not([hidden]) th:nth-child(3) button").send_keys("\n")
    find("#ranking .view:not([hidden]) .save").send_keys("\n")
    WebDriverWait(browser, 60).until(lambda _: Path("ranking.csv").exists())
    words = [word for word in shlex.split(find("#command").text)[1:] if word not in ("--shipped", "--format=latex")]
    printed = pd.read_csv(io.StringIO(run(f"{shlex.join(words)} results --format csv")))
    columns = ["algorithm", "alignment", "normalized return"]
    assert pd.read_csv("ranking.csv")[columns].to_numpy().tolist() == printed[columns].to_numpy().tolist()[::-1]
    assert printed["algorithm"][1] == f"'{theirs}"


def test_walker2d_is_ranked_apart_and_plotted_once_it_is_chosen(browser):
    save([*papers_records("dataset"), record([20], dataset="walker2d-fixed-v0")])
    run("leaderboard results --out board.html")
    page = Path("board.html").absolute().as_uri()
    browser.get(page)
    assert [row[:3] for row in shown(browser, "#ranking") if row[1] == "sciql"] == [
        ["1", "sciql", "77.0"],
        ["1", "sciql", "20.0"],
    ]
    assert [row[-1] for row in shown(browser, "#scores") if row[0] == "sciql"] == ["20.0"]
    headings = browser.find_elements("css selector", "#ranking .view:not([hidden]) .heading")
    assert [heading.text for heading in headings] == ["main", "walker2d"]
    tradeoff = browser.find_element("id", "tradeoff")
    assert "bcpmi" in tradeoff.text
    assert "leaves out walker2d-fixed-v0" in tradeoff.text
    browser.get(f"{page}#dataset=walker2d-fixed-v0")
    WebDriverWait(browser, 10).until(lambda _: "leaves out" not in tradeoff.text)
    assert "sciql" in tradeoff.text
