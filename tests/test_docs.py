"""The docs' examples, as they are written. A block that starts with `# NAME` is a file; the others run in order."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from user import CIRCLES, ROOT, run

import stylebench
from stylebench.methods.catalogue import shipped_algorithms
from stylebench.methods.weighted.settings import Settings

PAGES = {path.name: path.read_text() for path in sorted((ROOT / "docs").glob("*.md"))}


def steps(page):
    """Writes the page's files, and returns its other blocks."""
    blocks = []
    for language, code in re.findall(r"^```(sh|python|toml)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE):
        if name := re.match(r"# (\S+\.(py|toml))\n", code):
            Path(name[1]).write_text(code)
        elif language != "toml":
            blocks.append((language, code))
    return blocks


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```sh" in text])
def test_examples_run(page):
    variables = {"__name__": "__main__"}
    for language, code in steps(page):
        if language == "python":
            exec(code, variables)
        else:
            assert all(run(line.removeprefix("stylebench ")) or "--out" in line for line in code.splitlines())


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs the sac extra")
def test_the_pytorch_method_is_short_and_learns(module):
    steps("extending.md")
    source = Path("mine.py").read_text()
    assert len(source.splitlines()) <= 30
    scores = stylebench.evaluate({"mine": module(source).method}, CIRCLES, "speed", settings={"steps": 1000}, jobs=1)
    assert scores["alignment"].mean() > 90


@pytest.mark.skipif("D3RLPY_PYTHON" not in os.environ, reason="run by `make test-extras`")
def test_the_examples_that_need_extras():
    steps("extending.md")
    run("generate halfcheetah-fixed-v0 --episodes 9")
    subprocess.run([os.environ["D3RLPY_PYTHON"], "d3rlpy_train.py"], check=True)
    subprocess.run([sys.executable, "d3rlpy_score.py"], check=True)
    scores = stylebench.leaderboard("results").query("metric == 'alignment'").set_index("algorithm")["mean"]
    assert scores["iql"] == pytest.approx(100 / 3, abs=3)


def test_the_reference_names_every_setting_and_public_name():
    names = [*Settings.model_fields, *stylebench.__all__]
    assert [name for name in names if f"`{name}" not in PAGES["reference.md"]] == []


@pytest.mark.parametrize("name", ["scmb", "scmb-ranges", "cflow", "cfql", "cdt"])
def test_a_methods_page_names_every_setting(name):
    page = PAGES["scmb.md"] + PAGES["ranges.md"] if name.startswith("scmb") else PAGES["expressive.md"]
    assert [key for key in shipped_algorithms()[name].keys if f"`{key}`" not in page] == ["episodes"]


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            text = re.sub("[`']", "", path.read_text()) if heading else ""
            assert not heading or re.search(f"^#+ {heading.replace('-', '.')}$", text, re.I | re.M), heading
