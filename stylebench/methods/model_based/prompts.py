"""The prompts that scmb practises: every label of every criterion, and pairs of labels."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from stylebench.criteria.criterion import Criterion

PAIR_SHARE = 0.15  # of the prompts, which ask for labels of two criteria
RARE = 1e-3  # a pair of labels with a smaller share of the data is never practised


def subsets(criteria: Sequence[Criterion]) -> np.ndarray:
    """Masks (S, L) over all labels, each of which keeps those of one criterion or, less often, of two."""
    owners = np.repeat(np.arange(len(criteria)), [len(criterion.labels) for criterion in criteria])
    singles = [owners == index for index in range(len(criteria))]
    pairs = [first | second for first, second in combinations(singles, 2)]
    return np.array(singles * 2 * len(singles) + pairs, np.float32)


def practised(criteria: Sequence[Criterion], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Prompts (P, L) and their odds, from the data's labels (N, C). Criteria weigh alike, as in a dataset's score."""
    counts = [len(criterion.labels) for criterion in criteria]
    codes = np.split(np.eye(sum(counts), dtype=np.float32), np.cumsum(counts)[:-1])
    wanted = [
        np.isin(np.arange(count), np.intersect1d(criterion.prompts, column))
        for criterion, count, column in zip(criteria, counts, labels.T, strict=True)
    ]
    prompts, pairs = list(np.concatenate(codes)), []
    for i, j in combinations(range(len(counts)), 2):
        joint = np.bincount(labels[:, i].astype(int) * counts[j] + labels[:, j], minlength=counts[i] * counts[j])
        for (a, b), count in np.ndenumerate(joint.reshape(counts[i], counts[j])):
            prompts.append(codes[i][a] + codes[j][b])
            pairs.append(wanted[i][a] and wanted[j][b] and count >= RARE * len(labels))
    singles = np.concatenate([_shares(each) for each in wanted])
    odds = np.concatenate([(1 - PAIR_SHARE) * _shares(singles), PAIR_SHARE * _shares(np.array(pairs))])
    return np.array(prompts), _shares(odds).astype(np.float32)


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum() or 1)
