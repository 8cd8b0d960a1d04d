"""The hybrid's numerical core against plain formulas, without Spark."""

from collections import defaultdict
from dataclasses import replace

import lightgbm
import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from recspark.arrays import Sparse, sparse
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories
from recspark.models.hybrid import counting, folds, item_side
from recspark.models.hybrid.factors import factor_count, factor_scores, item_factors
from recspark.models.hybrid.fitting import Lessons, fit
from recspark.models.hybrid.pairs import pairs_of
from recspark.models.hybrid.ranker import Ranker
from recspark.models.hybrid.signals import Signals, Task
from recspark.models.likes import Scale
from recspark.ranking.candidates import Candidates
from recspark.ranking.largest import largest, largest_of_product

DAY, SCALE, ITEMS, TAGS = 86_400.0, Scale(4, 3), 300, 200
NAMES = {"item": pa.array([f"{n:03}" for n in range(ITEMS)])}
NO_CATALOGUE = dict.fromkeys(("vectors", "unspoken"), Sparse((ITEMS, TAGS)))
TIMED = Task(True, "never")


def histories(user, item, days=None, tag=None):
    columns = {"user": np.array(user, np.int32), "item": np.array(item, np.int32)}
    posts = Events(columns if days is None else columns | {"time": np.array(days) * DAY})
    tables = {"taggings": posts.distinct()}
    if tag is not None:
        tables["tag_uses"] = posts.replacing(tag=np.array(tag, np.int32)).distinct()
    sizes = {"item": ITEMS, "tag": TAGS, "genre": 0, "word": 0, "feature": TAGS}
    return Histories(pa.array([f"{n:05}" for n in range(max(user) + 1)]), tables, sizes)


def at_random(seed, users=40, rows=400):
    rng = np.random.default_rng(seed)
    return histories(*(rng.integers(0, n, rows) for n in (users, 50, 30, 12)))


def learnt_from(users, fold):
    head = np.array(fold.head, np.int32)
    counts = counting.count(fold.split(users, NAMES), SCALE, fold.now, head, ITEMS, factors=16)
    return item_side.learn(counts, NO_CATALOGUE, head, ITEMS)


def trained(users, is_timed):
    now = users["taggings"]["time"].max()
    *validating, whole = folds.plan(users, 1, NAMES, SCALE, Task(is_timed, "never"), now, ITEMS)
    task, parts = Task(whole.now is not None, "never"), []
    for fold in validating:
        index = item_side.indexed(learnt_from(users, fold))
        parts += folds.lessons(fold, len(validating), task, index, fold.split(users, NAMES), SCALE)
    asked = sum(part.pop("asked")[0] for part in parts)
    ranker, findings = fit(task, Lessons.joined(parts) if parts else None, asked)
    pairs, index = (
        pairs_of(users, SCALE, task.is_timed),
        item_side.indexed(learnt_from(users, whole)),
    )
    signals = Signals(task, index, pairs, folds.declared(users), now)
    unseen = Candidates.excluding(np.ones(ITEMS, bool), users.seen())
    return signals.ranked(ranker, unseen, 5), findings, task


def test_counts_follow_their_formulas():
    users = at_random(0)
    counts = counting.count(users, SCALE, 30 * DAY, np.arange(50), ITEMS)
    posts, by_user = users["taggings"], defaultdict(dict)
    for user, item, time in zip(posts["user"], posts["item"], posts["time"], strict=True):
        by_user[user][item] = time
    walk, following, trend = np.zeros((ITEMS, ITEMS)), np.zeros((ITEMS, ITEMS)), np.zeros(ITEMS)
    for times in by_user.values():
        recent = {item for item in times if times[item] >= np.quantile(posts["time"], 0.75)}
        moments = sorted(times.values(), reverse=True)
        for a in times:
            trend[a] += 2 ** -((30 - times[a] / DAY) / 7)
            for b in times.keys() - {a}:
                distance = moments.index(times[a]) - moments.index(times[b])
                walk[a, b] += 1 / len(recent) if {a, b} <= recent else 0
                following[a, b] += (
                    0.5 if distance == 0 else (0 < distance <= 20) * abs(distance) ** -0.7
                )
    assert np.allclose(counts["walk"].toarray(), walk)
    assert np.allclose(counts["next"].toarray(), following)
    assert np.allclose(counts["previous"].toarray(), following.T)
    assert np.allclose(counts["trend_7"], trend)


def test_the_regression_is_a_ridge_regression_of_each_item_on_the_others():
    rng = np.random.default_rng(1)
    taken = np.array([rng.permutation(30)[:8] for _ in range(200)])
    users = histories(np.repeat(np.arange(200), 8), taken.ravel())
    found = learnt_from(users, folds.Fold(None, head=tuple(range(30))))["regression"].toarray()
    others, target = users.seen().toarray()[:, 1:30], users.seen().toarray()[:, 0]
    penalty = np.diag(item_side.penalties(users.seen().sum(0)[:30], pairs=1600)[1:])
    expected = np.linalg.solve(others.T @ others + penalty, others.T @ target)
    assert found[1:30, 0] == approx(expected, abs=1e-5)


def test_the_counts_of_two_groups_add_up_to_those_of_all():
    users, is_odd = at_random(2), np.arange(40) % 2 > 0
    # So many are at the last time that each group takes the same pairs to be recent.
    users = users.changed(lambda e: e.replacing(time=np.minimum(e["time"], 15 * DAY)))
    whole, *groups = (
        counting.count(some, SCALE, 30 * DAY, np.arange(50), ITEMS)
        for some in (users, users.only_users(is_odd), users.only_users(~is_odd))
    )
    for name, total in counting.added(*groups, ITEMS).items():
        # Each group tempers a history by its own mean length.
        slack = 0.1 if name == "gram" else 1e-5
        assert name == "factors" or abs(total - whole[name]).max() <= slack, name


def test_a_row_keeps_its_values_furthest_from_zero():
    dense = np.random.default_rng(3).integers(-9, 10, (20, 200)).astype(float)
    kept = np.argsort(-abs(dense), axis=1, kind="stable")[:, :7]
    expected = np.zeros(dense.shape)
    np.put_along_axis(expected, kept, np.take_along_axis(dense, kept, 1), 1)
    assert (largest(Sparse(dense), 7).toarray() == expected).all()


def test_a_product_keeps_its_largest_values_and_its_rows_lengths():
    rng = np.random.default_rng(10)
    left, right = (rng.random(shape) * (rng.random(shape) < 0.2) for shape in ((20, 30), (30, 90)))
    kept, lengths = largest_of_product(Sparse(left), Sparse(right), 7)
    assert np.allclose(kept.toarray(), largest(Sparse(left @ right), 7).toarray())
    assert np.allclose(lengths, np.linalg.norm(left @ right, axis=1))


def test_factors_score_by_the_leading_singular_vectors():
    rng = np.random.default_rng(11)
    user = np.repeat(np.arange(400), 12)
    users = histories(user, user % 8 * 10 + rng.integers(0, 10, len(user)))
    taken = users.seen()
    dense = taken.toarray()[:, :80]
    by_item = dense.sum(0)
    leading = np.linalg.svd(dense / np.sqrt(np.outer(dense.sum(1), by_item)))[2][:8].T
    expected = (dense / np.sqrt(by_item)) @ leading @ leading.T * np.sqrt(by_item)

    factors = item_factors(users["taggings"], taken.shape, 8)
    starts, items = np.arange(401) * 80, np.tile(np.arange(80, dtype=np.int32), 400)
    scores = factor_scores(taken, factors, taken.sum(0), starts, items).reshape(6, 400, 80)
    assert np.allclose(scores[0], expected, atol=1e-2)
    assert np.allclose(scores[5], np.arange(400)[:, None] % 8 == np.arange(80) // 10, atol=1e-2)


def test_factors_are_fewer_for_a_larger_input_and_then_none():
    counts = [factor_count(rows, 50_000) for rows in (100_000, 2_000_000, 5_000_000)]
    assert counts == [256, 100, 0]


def test_signals_are_products_and_reasons_are_their_largest_terms():
    users = at_random(4)
    learnt = learnt_from(users, folds.Fold(30 * DAY, head=tuple(range(50))))
    pairs = pairs_of(users, SCALE, True)
    signals = Signals(TIMED, item_side.indexed(learnt), pairs, folds.declared(users), 30 * DAY)
    unseen = Candidates.excluding(np.ones(ITEMS, bool), users.seen())
    found, row = signals.propose(unseen, 5), TIMED.signals().index("next_fading")
    history = users.matrix(pairs, "item", 1 / (1 + pairs["back"])).toarray()
    scores = history @ learnt["next"].toarray() * (users.seen().toarray() == 0)
    owners = np.repeat(np.arange(40), np.diff(found.starts))
    assert np.allclose(found.features[row], (scores / scores.max(1)[:, None])[owners, found.items])

    alone = Ranker(tuple(np.eye(len(TIMED.signals()))[row]), 1.0, 0.0)
    top = signals.ranked(alone, unseen, 1)
    for user, (item, reasons) in enumerate(zip(top.entries[:, 0], top.reasons[:, 0], strict=True)):
        terms = history[user] * learnt["next"].toarray()[:, item]
        assert scores[user, item] == approx(scores[user].max())
        assert np.append(terms, 0)[reasons] == approx(np.sort(terms)[::-1][:3], rel=1e-5)


def test_trees_are_applied_as_lightgbm_applies_them():
    features = np.random.default_rng(5).normal(size=(4, 3000)).astype(np.float32).round(1)
    data = lightgbm.Dataset(features.T, features[0] * features[1] + features[2] ** 2)
    booster = lightgbm.train({"num_leaves": 16, "verbosity": -1, "min_gain_to_split": 20}, data, 30)
    found = Ranker((), 0.0, 0.0, booster.model_to_string()).log_scores(features, np.zeros(3000))
    assert found == approx(booster.predict(features.T))


@pytest.mark.parametrize("repeats", ["never", "allowed"])
def test_no_signal_used_in_fitting_sees_the_period_that_it_predicts(repeats):
    users, task = at_random(6, users=600, rows=12_000), Task(True, repeats)
    *validating, _ = folds.plan(users, 1, NAMES, SCALE, task, 30 * DAY, 20)
    assert len(validating) > 1

    def with_other_future(events, now):
        is_later = events["time"] > now
        moved = {
            n: np.where(is_later, events[n] + 50, events[n])
            for n in ("item", "tag")
            if n in events.columns
        }
        return events.replacing(**moved).distinct()

    def signals_of(users, fold):
        past, index = fold.split(users, NAMES), item_side.indexed(learnt_from(users, fold))
        signals = Signals(task, index, pairs_of(past, SCALE, True), folds.declared(past), fold.now)
        return signals.propose(Candidates.everything(len(users), ITEMS), 10).features

    for place, fold in enumerate(validating):
        changed = users.changed(lambda events, now=fold.now: with_other_future(events, now))
        assert folds.plan(changed, 1, NAMES, SCALE, task, 30 * DAY, 20)[place].head == fold.head
        assert np.array_equal(signals_of(changed, fold), signals_of(users, fold))
        # The comparison can fail: a fold that ends a day later sees the change.
        later = replace(fold, now=fold.now + DAY)
        assert not np.array_equal(signals_of(changed, later), signals_of(users, later))


def test_order_is_learnt_and_beats_trending():
    rng = np.random.default_rng(7)
    firsts, starts, steps = rng.integers(0, ITEMS, 1500), rng.integers(0, 6, 1500), np.arange(6)
    items, days = (firsts[:, None] + 7 * steps) % ITEMS, starts[:, None] + 3 * steps
    top, findings, _ = trained(
        histories(np.repeat(np.arange(1500), 6), items.ravel(), days.ravel()), True
    )
    assert np.mean(top.entries[:, 0] == (firsts + 7 * 6) % ITEMS) > 0.95
    quality = findings["validation"]["ndcg@10"]
    assert quality[findings["ranker"]] > 0.9 > 0.2 > quality["trending"]


def test_random_tags_and_times_that_say_nothing_cost_no_accuracy():
    rng = np.random.default_rng(8)
    user = np.repeat(np.arange(1500), 10)
    pairs = np.unique(
        [user, user % 15 * 20 + (20 * rng.random(len(user)) ** 2).astype(int)], axis=1
    )
    is_held = rng.random(pairs.shape[1]) < 0.2
    held, (user, item) = sparse(*pairs[:, is_held], (1500, ITEMS)), pairs[:, ~is_held]

    def hits(days=None, tag=None):
        top = trained(histories(user, item, days, tag), days is not None)[0]
        return (top.members(ITEMS) * held).sum()

    plain = hits()
    assert plain > held.nnz / 3
    assert hits(days=np.ones(len(user))) == plain
    assert hits(days=400 * rng.random(len(user))) >= 0.97 * plain
    assert hits(tag=rng.integers(0, TAGS, len(user))) >= 0.97 * plain


def test_with_too_little_to_learn_from_there_are_no_trees_and_no_times():
    top, findings, task = trained(at_random(9), True)
    assert (findings["ranker"], task.is_timed) == ("blend", False)
    assert (top.entries >= 0).all()


def test_a_thousand_events_on_one_item_are_one_fan():
    users = histories([0], [0])
    events = {
        "user": np.zeros(1000, np.int32),
        "item": np.ones(1000, np.int32),
        "time": np.arange(1000.0),
    }
    counts = counting.count(users.having(events=Events(events)), SCALE, 999.0, np.arange(2), ITEMS)
    assert (counts["fans"][1], counts["trend_7"][1]) == (1, 1)
