import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from made_up import AWKWARD_NAME, papers_records, record, save
from markdown_it import MarkdownIt
from selenium import webdriver
from selenium.webdriver.support.select import Select
from user import ROOT, refused, run


@pytest.fixture
def folder():
    place = {"dataset": "halfcheetah-vary-v0", "criterion": "speed"}
    card = next(r.card_criteria for r in papers_records("criterion") if r.dataset == place["dataset"])
    theirs = record([7], algorithm=AWKWARD_NAME, external=True, preset=None, card_criteria=card, **place)
    return save([*papers_records("criterion"), theirs])


def test_names_stay_text_in_markdown_csv_and_json(folder):
    page = MarkdownIt().enable("table").render(run(f"leaderboard {folder}"))
    assert ">=a&lt;b&gt;&amp;c_d%e|f (external)</th>" in page
    rows = list(csv.DictReader(io.StringIO(run(f"leaderboard {folder} --format csv"))))
    assert {row["algorithm"] for row in rows if row["preset"] == "external"} == {f"'{AWKWARD_NAME}"}
    run(f"leaderboard {folder} --out board.json")
    scores = json.loads(Path("board.json").read_text())["scores"]
    assert [row["mean"] for row in scores if row["algorithm"] == AWKWARD_NAME] == [7, 0]


def test_an_export_never_replaces_records(folder):
    assert "is for results" in refused(f"leaderboard {folder} --out {folder}/records.jsonl")


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and poppler")
def test_latex_compiles_and_names_stay_text(folder):
    run(f"leaderboard {folder} --paper --out board.tex")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{board}\end{document}")
    log = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, text=True, input="")
    assert log.returncode == 0, log.stdout
    assert "Float too large" not in log.stdout
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], text=True)
    assert "=a<b>&c" in text  # this font draws the underscore as a rule
    assert "d%e|f" in text
    assert "99.2" in text


@pytest.fixture
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": 390, "height": 800}})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser


def test_the_page_sorts_filters_and_unfolds_on_a_phone_without_a_network(folder, browser):
    def find(selector):
        return browser.find_element("css selector", selector)

    def shown(column=0):
        rows = "[...document.querySelectorAll('.scores:not([hidden]) tbody tr:not([hidden])')]"
        return browser.execute_script(f"return {rows}.map(row => row.cells[{column}].textContent)")

    run(f"leaderboard {folder} --out board.html")
    browser.get(Path("board.html").absolute().as_uri())
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    assert browser.execute_script("return [...document.images].filter(image => image.naturalWidth).length") == 5
    assert find("#alignment th:last-child").get_attribute("textContent") == f"{AWKWARD_NAME} (external)"
    find("#alignment thead th:nth-child(3) button").click()
    assert shown(2) == sorted(shown(2), reverse=True)
    assert shown()[0] == "circle2d-navigate-v0"
    find("#rows").send_keys("vary speed")
    find("#alignment [data-path='halfcheetah-vary-v0 speed'] button").click()
    assert shown() == ["halfcheetah-vary-v0", "speed", "label0"]
    find("#columns").send_keys("cbc")
    assert find("#alignment thead").text.split() == ["dataset", "cbc", "scbc"]
    Select(find("#metric")).select_by_value("normalized_return")
    assert set(shown(2)) == {"0.0"}
    assert browser.get_log("browser") == []


def test_the_shipped_tables_are_what_the_shipped_records_give():
    check = subprocess.run([sys.executable, ROOT / "leaderboard/export.py", "--check"], capture_output=True, text=True)
    assert check.returncode == 0, check.stderr
