import os
from pathlib import Path

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from made_up import papers_records, record, save
from members import collect
from PIL import Image, ImageSequence
from user import CHEETAHS, CIRCLES, refused, run, start

import stylebench
from stylebench.api.subjects import Which, find_subject
from stylebench.pictures.plots import label_histograms
from stylebench.pictures.rollouts import rollouts
from stylebench.report import plots
from stylebench.report.board import Board
from stylebench.report.leaderboard import gather
from stylebench.report.selection import Query


def frames(path):
    return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(path))]


def test_the_tradeoff_plot_puts_each_point_at_its_scores():
    panel = plots.tradeoff(Board(gather([Path(save(papers_records("dataset")))], Query()))).axes[0]
    family = [line.get_xdata()[0] for line in panel.lines if line.get_label() == "SCIQL"]
    assert family == pytest.approx([74.6, 71.6, 47.9])
    assert {"sciql", "sciql-style-first", "sciql-task-first", "cbc"} <= {label.get_text() for label in panel.texts}


def test_the_tradeoff_plot_has_intervals_and_its_legend_covers_nothing():
    save([record([40], [10]), record([60], [30], seed=1)])
    figure = plots.tradeoff(Board(gather([Path("results")], Query()), intervals=True))
    [panel], [legend] = figure.axes, figure.legends
    assert [[40, 20], [60, 20]] in [line.get_xydata().tolist() for line in panel.lines]
    assert [[50, 10], [50, 30]] in [line.get_xydata().tolist() for line in panel.lines]
    figure.draw_without_rendering()
    assert not legend.get_window_extent().overlaps(panel.get_window_extent())


def test_the_plot_of_rollouts_shows_the_signal_and_its_bins():
    subject = find_subject("scmb/halfcheetah-vary-v0", "speed", Which())
    for panel, (low, high) in zip(rollouts(subject, 1).axes, [(0, 3.4), (3.4, 6.7), (6.7, 12)], strict=True):
        signal, *edges = panel.lines
        assert [edge.get_ydata()[0] for edge in edges] == pytest.approx([3.4, 6.7])
        assert low < np.median(signal.get_ydata()) < high


def test_the_histogram_shows_the_shares():
    dataset = stylebench.load_dataset(CIRCLES)
    bars = label_histograms(dataset, [dataset.criteria["speed"]]).axes[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx(np.bincount(dataset.labels["speed"]) / 400)


def test_every_plot_command_and_a_policys_video():
    run(f"evaluate --algo cbc --dataset {CIRCLES} --criterion speed --preset smoke")
    [policy] = Path().rglob("*.safetensors")
    for words in ("tradeoff results", f"labels {CIRCLES}", f"trajectories {CIRCLES}", f"rollouts {policy}", "losses"):
        assert frames(run(f"plot {words}").strip())[0].std() > 5
    run(f"render {policy} --label slow --label fast --steps 5 --size 200 --out policy.gif")
    assert np.shape(frames("policy.gif"))[1:] == (200, 400, 3)
    assert "Did you mean slow" in refused(f"render {policy} --label slwo")


def test_bodies_render_without_a_display():
    films = [
        start(f"render --steps 40 --size 96 {words}")
        for words in (
            "fast --out a.gif",
            f"{stylebench.generate(CHEETAHS)} --episode 1 --out b.mp4",
            "walker2d/fast --out c.gif --steps 300",
        )
    ]
    errors = "".join(film.communicate()[1] for film in films)
    if "no working OpenGL" in errors and "CI" not in os.environ:
        pytest.skip("needs EGL")
    first, *_, last = frames("a.gif")
    assert (first != last).any()
    for picture in (last, frames("c.gif")[-1]):
        red, _, blue = picture[:, 32:64].astype(int).T
        assert (red > blue + 30).sum() > 10  # metres on, its brown body is still in the middle
    assert imageio_ffmpeg.count_frames_and_secs("b.mp4")[0] == 40


def test_without_opengl_the_error_says_what_to_install():
    process = start(
        "render crawling --steps 2", env=os.environ | {"MUJOCO_GL": "egl", "__EGL_VENDOR_LIBRARY_DIRS": "."}
    )
    error = process.communicate()[1]
    assert (process.returncode, "apt-get install" in error, "Traceback" in error) == (2, True, False)
    assert not Path("render.gif").exists()


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
def test_an_annotated_body_is_filmed_from_its_stored_episodes_and_from_a_policy(empty_store):
    collect(gym.make("Hopper-v5", reset_noise_scale=0.01), episodes=5)
    Path("lean.toml").write_text('labels = ["back", "forward"]\nsignal = "observations[1]"\nedges = [0]')
    name = stylebench.annotate("mine/random-v0", "lean.toml")
    run(f"evaluate --algo cbc --dataset {name} --preset smoke --jobs 1")
    [policy] = Path("results/policies").rglob("*.safetensors")
    for words in (f"stylebench/{name}", f"{policy} --label back"):
        errors = start(f"render {words} --steps 8 --size 96 --out film.gif").communicate()[1]
        if "no working OpenGL" in errors and "CI" not in os.environ:
            pytest.skip("needs EGL")
        first, *_, last = frames("film.gif")
        assert (first != last).any() and first[-1].mean() < 200, errors  # a floor, and not a chart's white
        Path("film.gif").unlink()
