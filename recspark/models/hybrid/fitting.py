"""Fits the ranker on lessons: the items proposed to users, and which of them they then took."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recspark.arrays import Array, Sparse, spans
from recspark.distributed.encoding import Arrays
from recspark.ingest.hashing import uniform
from recspark.models.hybrid.item_side import TRENDS
from recspark.models.hybrid.ranker import Ranker
from recspark.models.hybrid.signals import Task
from recspark.ranking.ndcg import ndcg
from recspark.ranking.top import Top

DEPTH = 10
# Where the blend starts, and stays when there is nothing to learn from.
_USUAL_WEIGHTS = {
    "regression_even": 1.0,
    "walk_even": 0.3,
    "content_rare": 0.5,
    "again_visits": 1.0,
}
_OTHER_WEIGHT = 0.1
_USUAL_SHARPNESS = 2.0
_PULL = 4.0
# With fewer users than this, trees learn mostly noise and validation cannot tell.
FEWEST_USERS = 300
_VALIDATION_SHARE = 0.2
_MOST_TREES, _PATIENCE = 200, 20
_BOOSTING = {
    "num_leaves": 16,
    "learning_rate": 0.15,
    "min_data_in_leaf": 100,
    "lambda_l2": 30.0,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "bin_construct_sample_cnt": 50_000,
    "use_missing": False,
    "metric": "none",
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Lessons:
    """`sizes`, `answers` and `draws` are by user, and the others by proposed item.

    `gains` is above 0 for an item that was taken. `draws` is a hash of the user, from 0 to 1.
    """

    sizes: Array
    answers: Array
    draws: Array
    gains: Array
    log_fans: Array
    features: Array

    @classmethod
    def joined(cls, parts: Sequence[Arrays]) -> "Lessons":
        return cls(**{name: np.concatenate([p[name] for p in parts], -1) for name in parts[0]})

    @property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def only(self, users: Array) -> "Lessons":
        rows = spans(self.starts[users], self.sizes[users])
        by_user = self.sizes[users], self.answers[users], self.draws[users]
        return Lessons(*by_user, self.gains[rows], self.log_fans[rows], self.features.take(rows, 1))

    def thinned(self, share: float) -> "Lessons":
        """Keep every hit, and a share of the other items of the users who do not validate."""
        is_kept = uniform(np.arange(len(self.gains), dtype=np.uint64)) < share
        is_kept |= (self.gains > 0) | np.repeat(self.draws < _VALIDATION_SHARE, self.sizes)
        rows, sizes = np.flatnonzero(is_kept), np.add.reduceat(is_kept, self.starts, dtype=int)
        by_item = self.gains[rows], self.log_fans[rows], self.features.take(rows, 1)
        return Lessons(sizes, self.answers, self.draws, *by_item)

    def loss(self, log_scores: Array) -> tuple[float, Array, Array]:
        """Return the cross-entropy of each user's softmax, and its first two derivatives."""
        starts, sizes = self.starts, self.sizes
        shifted = log_scores - np.repeat(np.maximum.reduceat(log_scores, starts), sizes)
        powers = np.exp(shifted.astype(np.float32))
        totals, gains = np.add.reduceat(powers, starts), np.add.reduceat(self.gains, starts)
        expected = powers * np.repeat(gains / totals, sizes)
        loss = (gains * np.log(totals)).sum(dtype=float) - (self.gains * shifted).sum(dtype=float)
        return float(loss), expected - self.gains, expected

    def ndcg(self, scores: Array) -> Array:
        """Measure each user's list, given a positive score for each item."""
        shape = len(self.sizes), len(scores)
        matrix = Sparse(
            (scores, np.arange(len(scores)), np.append(self.starts, len(scores))), shape
        )
        listed = Top.of_rows(matrix, DEPTH).entries
        users, places = np.nonzero(np.append(self.gains, 0)[listed])
        return ndcg(users, places, self.answers, DEPTH)


def fit(task: Task, lessons: Lessons | None, asked: int) -> tuple[Ranker, dict[str, Any]]:
    """Return the ranker, and how it did. The lessons are of those `asked` who had a hit."""
    usual = [_USUAL_WEIGHTS.get(name, _OTHER_WEIGHT) for name in task.signals()]
    ranker = Ranker(tuple(usual), _USUAL_SHARPNESS, 0.0)
    if lessons is None or not len(lessons.sizes):
        return ranker, {"ranker": "unfitted blend", "users_learnt_from": 0}
    is_held = lessons.draws < _VALIDATION_SHARE
    training, validation = lessons.only(~is_held), lessons.only(is_held)
    if len(training.sizes):
        ranker = _fit_blend(ranker, training)

    def quality(scored: Ranker) -> Array:
        return validation.ndcg(np.exp(scored.log_scores(validation.features, validation.log_fans)))

    results = {"blend": quality(ranker)}
    # A user may be asked in several folds.
    users = len(np.unique(training.draws))
    if users >= FEWEST_USERS and (trees := _fit_trees(ranker, training, validation)):
        results["trees"] = quality(boosted := replace(ranker, trees=trees))
        # Trees that lower the loss stand, unless their lists are worse by a standard error.
        lift = results["trees"] - results["blend"]
        ranker = boosted if lift.sum() >= -np.sqrt((lift**2).sum()) else ranker
    if task.is_timed:
        results["trending"] = validation.ndcg(validation.features[task.signals().index(TRENDS[1])])
    else:
        results["popular"] = validation.ndcg(validation.log_fans)
    # Users with no hit among their proposals score 0, and count.
    share = len(lessons.sizes) / asked
    means = {name: round(float(r.mean()) * share, 4) for name, r in results.items() if len(r)}
    return ranker, {
        "ranker": "trees" if ranker.trees else "blend",
        "trees": ranker.trees.count("\nTree="),
        "users_learnt_from": users,
        "validation": {"users": round(len(validation.sizes) / share), f"ndcg@{DEPTH}": means},
    }


def _fit_blend(usual: Ranker, lessons: Lessons) -> Ranker:
    """Minimise the loss, with a pull toward the usual blend that fades as lessons add up."""
    # Imported here, because the driver does not need it and it is slow to load.
    from scipy.optimize import minimize

    start = np.append(np.log([*usual.weights, usual.sharpness]), usual.popularity)
    shares = np.maximum(lessons.features[: len(usual.weights)], 0)

    def ranker_at(point: Array) -> Ranker:
        *weights, sharpness = np.exp(point[:-1]).tolist()
        return Ranker(tuple(weights), sharpness, float(point[-1]))

    def cost(point: Array) -> tuple[float, Array]:
        ranker = ranker_at(point)
        blend = ranker.blend(shares)
        logs = ranker.sharpness * np.log(blend)
        loss, slopes, _ = lessons.loss(logs + ranker.popularity * lessons.log_fans)
        by_weight = np.einsum("sr,r", shares, slopes / blend) * ranker.weights * ranker.sharpness
        gradient = np.append(by_weight, [(slopes * f).sum() for f in (logs, lessons.log_fans)])
        away = point - start
        return loss + _PULL * (away**2).sum() / 2, gradient + _PULL * away

    bounds = np.column_stack([start - 6, start + 6])
    bounds[-2:] = [start[-2] - 2, start[-2] + 1.5], [-2, 2]
    options = {"maxfun": 40, "ftol": 1e-5}
    found = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return ranker_at(found.x.round(3))


def _fit_trees(blend: Ranker, training: Lessons, validation: Lessons) -> str:
    """Add trees for as long as they lower the loss on the validation users."""
    # Imported here, because the driver does not need it and it is slow to load.
    import lightgbm

    def dataset(lessons: Lessons) -> Any:
        start = blend.log_scores(lessons.features, lessons.log_fans)
        return lightgbm.Dataset(lessons.features.T, lessons.gains, init_score=start)

    if not len(validation.sizes):
        return ""
    booster = lightgbm.train(
        _BOOSTING | {"objective": lambda scores, _: training.loss(scores)[1:]},
        dataset(training),
        _MOST_TREES,
        valid_sets=[dataset(validation)],
        feval=lambda scores, _: ("loss", validation.loss(scores)[0], False),
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )
    return booster.model_to_string()
