"""The playground, in a real browser: its physics, its policies and its controls."""

import json
import re
import runpy
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import gymnasium as gym
import numpy as np
import pytest
from browsing import chromium, find
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait
from user import ROOT

import stylebench
from stylebench.data.cards import shipped_cards
from stylebench.envs.batch import played
from stylebench.trajectory import Trajectory

pytestmark = pytest.mark.xdist_group("playground")

EPISODE = """
const [name, asked, qpos, qvel, steps, done] = arguments;
const {Body} = await import("./body.js"), {loadPolicy, rangePrompt} = await import("./policy.js");
const catalogue = await (await fetch("catalogue.json")).json();
const entry = catalogue.policies.find(each => each.name === name), policy = await loadPolicy(entry.file);
const open = ([signal, [low, high]]) => [signal, [low ?? -Infinity, high ?? Infinity]];
const prompt = entry.ranges
  ? rangePrompt(entry.ranges, Object.fromEntries(Object.entries(asked).map(open)))
  : entry.criteria[0].labels.find(label => label.name === asked).prompt;
const body = new Body(catalogue.bodies[entry.body]), episode = {observations: [], actions: [], signals: []};
body.reset(qpos, qvel);
while (episode.signals.length < steps && !body.fallen) {
  const signals = body.advance(observation => {
    episode.observations.push(observation);
    episode.actions.push([...policy(observation, prompt)]);
    return episode.actions.at(-1);
  });
  if (signals) episode.signals.push(signals);
}
done(JSON.stringify(episode));
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (ROOT / "playground/node_modules").exists():
        pytest.skip("needs `make playground/node_modules`")
    folder = tmp_path_factory.mktemp("playground")
    runpy.run_path(str(ROOT / "playground/build.py"))["build"](folder)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, chromium() as browser:
        browser.get(f"http://127.0.0.1:{server.server_port}/index.html")
        WebDriverWait(browser, 120).until(lambda _: "Loading" not in find(browser, "#status").text)
        yield browser
        server.shutdown()


def in_browser(browser, name, asked, env, steps):
    env.reset(seed=0)
    state = env.unwrapped.data.qpos.tolist(), env.unwrapped.data.qvel.tolist()
    return json.loads(browser.execute_async_script(EPISODE, name, asked, *state, steps))


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("scmb-ranges/halfcheetah-vary-v0", {"speed": (3.2, 4.2), "torso_height": (None, 0.55)}),
        ("scmb-style-first/halfcheetah-fixed-v0", "fast"),
        ("scmb/walker2d-vary-v0", "medium"),
    ],
)
def test_its_actions_physics_and_signals_are_pythons(browser, name, asked):
    card = shipped_cards()[name.partition("/")[2]]
    env = gym.make(card.environment)
    # Few steps, because without feedback a difference in the last bit grows tenfold in about six.
    found = in_browser(browser, name, asked, env, 25)
    assert found["actions"] == pytest.approx(stylebench.load_policy(name)(found["observations"], asked), abs=1e-4)
    episode = played(env, np.array(found["actions"]))
    np.testing.assert_allclose(found["observations"], episode.observations[:-1], atol=1e-6)
    for criterion in card.criteria:
        assert [step[criterion.name] for step in found["signals"]] == pytest.approx(criterion.values(episode), abs=1e-6)


def test_it_holds_a_range_as_well_as_in_python(browser):
    name, (low, high), env = "scmb-ranges/halfcheetah-vary-v0", (5.2, 6.2), gym.make("HalfCheetah-v5")
    there = np.array(
        [step["speed"] for step in in_browser(browser, name, {"speed": (low, high)}, env, 1000)["signals"]]
    )
    policy, states, actions, rewards = stylebench.load_policy(name), [env.reset(seed=0)[0]], [], []
    for _ in range(1000):
        actions.append(policy(states[-1], {"speed": (low, high)}))
        state, reward, *_ = env.step(actions[-1])
        states.append(state)
        rewards.append(reward)
    here = (
        shipped_cards()[policy.dataset].by_name["speed"].values(Trajectory(*map(np.array, (states, actions, rewards))))
    )
    in_python, in_the_browser = (100 * np.mean((low <= speeds) & (speeds < high)) for speeds in (here, there))
    assert in_python > 80
    assert in_the_browser == pytest.approx(in_python, abs=5)


def test_a_visitor_steers_it_by_keyboard(browser):
    def until(words):
        WebDriverWait(browser, 120).until(lambda _: re.search(words, find(browser, "#charts").text))

    find(browser, "[data-name=speed] [type=checkbox]").send_keys(" ")
    low, high = browser.find_elements("css selector", "[data-name=torso_height] [type=range]")
    high.send_keys(Keys.END)
    low.send_keys(Keys.ARROW_RIGHT * 10)
    until("torso height, asked over")
    until(r"held for (9\d|100)%")
    assert "speed" not in find(browser, "#charts").text
    find(browser, "[data-push]").send_keys("\n")

    find(browser, "#policy").send_keys("scmb/walker2d-vary-v0")
    WebDriverWait(browser, 120).until(lambda _: find(browser, "#labels").is_displayed())
    find(browser, "#criterion").send_keys("angle")
    find(browser, "#label :checked").send_keys(Keys.ARROW_RIGHT)
    until("angle, asked over 0.15 rad")
