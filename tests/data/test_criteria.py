import math
import statistics
from collections import Counter

import numpy as np
import pytest
from user import CIRCLES

import stylebench
from stylebench.criteria.windows import majority
from stylebench.data.registry import find_card
from stylebench.envs.circle2d import simulator
from stylebench.envs.rollout import roll_out

CRITERIA = find_card(CIRCLES).by_name


def drive(state, turns, speed):
    def act(observations, t):
        return simulator.action_for(np.array([turns[t]]), np.array([speed]))

    return roll_out(simulator.Circle2dBatch(np.array([state], float)), act, len(turns))[0]


def names(criterion, trajectory):
    return [CRITERIA[criterion].labels[label] for label in CRITERIA[criterion](trajectory)]


def one_step_at_a_time(trajectory):
    """The definitions, with no thought for speed."""
    states = trajectory.observations[:, :3].astype(float)
    turns = [math.remainder(b - a, 2 * math.pi) for a, b in zip(states[:-1, 2], states[1:, 2], strict=True)]
    changes = np.diff(turns).tolist()

    def around(values, t, window):
        return values[max(0, t - window // 2) : t + window // 2 + 1]

    def third(value, low, high):
        return sum(value >= low + (high - low) * k / 3 for k in (1, 2))

    for t in range(len(trajectory)):
        (x, y, _), (dx, dy, _) = states[t], states[t + 1] - states[t]
        rate, points = statistics.mean(around(turns, t, 11)), around(states[:, :2], t, 51)
        design = np.column_stack([2 * points, np.ones(len(points))])
        (cx, cy, c), _, rank, _ = np.linalg.lstsq(design, (points**2).sum(1), rcond=1e-9)
        yield {
            "position": 2 * sum(x >= edge for edge in (-15, 0, 15)) + (y > 0),
            "movement_direction": 8 if math.hypot(dx, dy) < 0.1 else math.degrees(math.atan2(dy, dx)) % 360 // 45,
            "turn_direction": 2 if abs(rate) < 0.1 else int(rate > 0),
            "radius": 3 if abs(rate) < 0.1 or rank < 3 else third(math.sqrt(c + cx**2 + cy**2), 2, 11),
            "speed": third(0.5 + 1.25 * (float(trajectory.actions[t, 1]) + 1), 0.5, 3),
            "curvature_noise": third(statistics.pstdev(around(changes, t, 51) or [0]), 0, 0.8),
        }


@pytest.mark.parametrize("steps", [1, 2, 3, 30, 150])
def test_every_criterion_equals_a_plain_loop(steps):
    for episode in list(stylebench.load_dataset(CIRCLES).episodes())[:12]:
        episode = episode.cut(0, steps)
        expected = list(one_step_at_a_time(episode))
        for name, criterion in CRITERIA.items():
            assert criterion(episode).tolist() == [labels[name] for labels in expected], name


@pytest.mark.parametrize(("radius", "size"), [(1, "small"), (4.9, "small"), (5.1, "medium"), (8.1, "large")])
@pytest.mark.parametrize(("direction", "side"), [(1, "left"), (-1, "right")])
def test_exact_circles_whose_heading_crosses_pi(radius, size, direction, side):
    circle = drive((20, 20, 3), [direction * 2 * math.asin(1.5 / (2 * radius))] * 120, speed=1.5)
    found = [set(names(criterion, circle)) for criterion in ("radius", "turn_direction", "speed", "curvature_noise")]
    assert found == [{size}, {side}, {"medium"}, {"low"}]


@pytest.mark.parametrize("sector", range(8))
def test_lines(sector):
    line = drive((0, 0, math.radians(45 * sector + 20)), [0] * 60, speed=0.5)
    assert set(CRITERIA["movement_direction"](line)) == {sector}
    assert set(names("radius", line)) == set(names("turn_direction", line)) == {"straight"}


def test_a_wall_stops_the_agent_but_not_its_commanded_speed():
    blocked = drive((44, 1, 0), [0] * 5, speed=3)
    assert names("movement_direction", blocked) == ["ene"] * 2 + ["undetermined"] * 3
    assert set(names("speed", blocked)) == {"fast"}
    assert set(names("position", blocked)) == {"top-far-right"}


def test_turning_in_a_corner_fits_no_circle():
    cornered = drive((50, 50, 0), [0.2] * 6, speed=1)
    assert set(names("turn_direction", cornered)) == {"left"}
    assert set(names("radius", cornered)) == {"straight"}


@pytest.mark.parametrize(("swing", "noise"), [(0.1, "low"), (0.2, "medium"), (0.3, "high")])
def test_a_zigzag_changes_its_turn_by_twice_its_swing(swing, noise):
    assert set(names("curvature_noise", drive((-40, 0, 0), [swing, -swing] * 40, speed=0.5))) == {noise}


def test_an_edge_belongs_to_the_upper_bin():
    assert [CRITERIA["position"](drive((x, 0, 0), [0], 1))[0] for x in (-50, -15, 0, 15)] == [0, 2, 4, 6]


def test_majority_vote_equals_counting():
    labels = np.random.default_rng(0).integers(4, size=300)
    for t, vote in enumerate(majority(labels, 5)):
        counts = Counter(labels[max(0, t - 2) : t + 3])
        tied = [label for label in counts if counts[label] == max(counts.values())]
        assert vote == (labels[t] if labels[t] in tied else min(tied))
