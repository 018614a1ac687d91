from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from user import CIRCLES, run

import stylebench
from stylebench.protocols import divergence
from stylebench.results.files import read_any

pytestmark = pytest.mark.xdist_group("umap")  # it compiles once in a process


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setenv("NUMBA_OPT", "0")
    monkeypatch.setattr(divergence, "MOST_PAIRS", 600)
    import numba

    # UMAP imports it, which compiles for most of a minute, and then uses it only for more pairs than we ever give.
    with patch.object(numba.config, "DISABLE_JIT", True):
        import pynndescent  # noqa: F401


@pytest.mark.parametrize("shift", [0, 0.5, 1])
def test_the_kl_of_two_gaussians_is_half_their_squared_distance(shift):
    first, second = np.random.default_rng(0).standard_normal((2, 3000, 2))
    assert divergence.densities(first, second + np.array([shift, 0])).kl == pytest.approx(shift**2 / 2, abs=0.06)


def test_near_0_between_two_halves_of_one_set_and_growing_with_a_shift():
    pairs = divergence.pairs_of(episode.observations for episode in stylebench.load_dataset(CIRCLES).episodes())
    first, second = np.split(np.random.default_rng(0).permutation(pairs), 2)
    embedding, eastwards = divergence.Embedding(first), np.tile([1, 0, 0], 8)
    same, near, far = (embedding.densities(second + shift * eastwards).kl for shift in (0, 20, 60))
    assert same < 0.05 < near < far
    assert far < embedding.densities(second[:1]).kl < np.inf  # a policy that stands still


def test_both_tracks_report_it(monkeypatch):
    monkeypatch.setattr(divergence, "MOST_PAIRS", 100)
    style = f"--dataset {CIRCLES} --criterion speed --preset smoke --device cpu"
    assert "Transition KL" not in run(f"evaluate --algo cbc {style}")
    assert "Transition KL" in run(f"evaluate --algo cbc {style} --transition-kl")
    run(f"imitate --algo bco {style} --label slow --set transition_kl=true")
    offline, online = (record for record, _ in read_any(Path("results")))
    assert min(online.transition_kl, *(result.transition_kl for result in offline.labels)) > 0
    assert len(list(Path("results").glob("imitators/*/*.png"))) == 1
