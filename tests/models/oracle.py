"""Each model's formula, in plain Python, sharing no code with the package.

A recommender returns {user: {item: {reason: term}}}; a score is the sum of its terms.
"""

from collections import Counter, defaultdict
from itertools import permutations
from math import log, sqrt

import numpy as np

from tests.models.world import DAY


def best(scores, k):
    """Keep the k best positive scores; a tie goes to the text that sorts first."""
    rounded = {name: float(f"{score:.10g}") for name, score in scores.items() if score > 1e-14}
    return sorted(rounded.items(), key=lambda pair: (-pair[1], pair[0]))[:k]


def uses(world):
    """Each (user, item, tag) once, with its latest time."""
    found = {}
    for user, item, tags, time in world.taggings:
        for tag in tags:
            found[user, item, tag] = max(time, found.get((user, item, tag), time))
    return found


def counts(world, side):
    found = defaultdict(Counter)
    for use in uses(world):
        found[use[side]][use[2]] += 1
    return found


def ratings(world):
    ordered = sorted(world.ratings, key=lambda row: (row[3], row[2]))
    return {(user, item): (rating, time) for user, item, rating, time in ordered}


def seen(world, kinds):
    found = defaultdict(set)
    for kind in {"taggings", "ratings"} & set(kinds):
        for user, item, *_ in getattr(world, kind):
            found[user].add(item)
    return found


def fans(world, kinds):
    pairs = {row[:2] for row in world.taggings} if "taggings" in kinds else set()
    if "ratings" in kinds:
        pairs |= {pair for pair, (rating, _) in ratings(world).items() if rating >= 4}
    return Counter(item for _, item in pairs)


def dot(first, second):
    return {name: value * second[name] for name, value in first.items() if name in second}


def unit(vector):
    length = sqrt(sum(value**2 for value in vector.values()))
    return {name: value / length for name, value in vector.items()} if length else {}


def cosines(vectors):
    return {
        a: {b: sum(dot(unit(vectors[a]), unit(vectors[b])).values()) for b in vectors if b != a}
        for a in vectors
    }


def similar_tags(world, min_items=1):
    vectors = defaultdict(Counter)
    for _, item, tag in uses(world):
        vectors[tag][item] += 1
    return cosines({tag: items for tag, items in vectors.items() if len(items) >= min_items})


def bought_together(world, model):
    """Return {item: {other: (score, baskets)}}."""
    lines = defaultdict(Counter)
    for user, item, weight, _, basket in world.events:
        lines[user, basket][item] += weight * (basket is not None)
    baskets = [set(+found) for found in lines.values() if 0 < len(+found) <= model.max_basket_size]
    n, found = Counter(item for basket in baskets for item in basket), defaultdict(dict)
    for (a, b), both in Counter(pair for each in baskets for pair in permutations(each, 2)).items():
        if both >= model.min_baskets:
            gain = both - n[a] * n[b] / len(baskets)
            found[a][b] = gain / sqrt((n[a] + 20) * (n[b] + 20)), both
    return found


def tag_score(world, model):
    of_user, of_item = counts(world, 0), counts(world, 1)
    popularity = Counter()
    for tags in of_user.values():
        popularity.update(tags if model.tag_popularity == "uses" else tags.keys())
    taggers = Counter(item for _, item in {use[:2] for use in uses(world)})
    near = similar_tags(world, model.expand_min_items)

    def profile(tags):
        weights = Counter(tags)
        for tag, count in tags.items() if len(tags) < model.expand_below else []:
            for other, cosine in best(near.get(tag, {}), model.expand_neighbours):
                weights[other] += model.expand_weight * count * cosine
        return {b: n / log(1 + popularity[b]) if model.damp_tags else n for b, n in weights.items()}

    def vector(item):
        damping = log(1 + taggers[item]) if model.damp_items else 1
        return {tag: count / damping for tag, count in of_item[item].items()}

    return {u: {i: dot(profile(tags), vector(i)) for i in of_item} for u, tags in of_user.items()}


class Graph:
    def __init__(self, world, damping):
        triples = [(("u", u), ("i", i), ("t", t)) for u, i, t in uses(world)]
        self.nodes = sorted({node for triple in triples for node in triple})
        self.at = {node: place for place, node in enumerate(self.nodes)}
        weights = np.zeros((len(self.nodes),) * 2)
        for triple in triples:
            for a in triple:
                for b in set(triple) - {a}:
                    weights[self.at[a], self.at[b]] += 1
        self.damping, self.degrees = damping, weights.sum(1)
        self.steps = weights / self.degrees[:, None]
        self.walks = (1 - damping) * np.linalg.inv(np.eye(len(weights)) - damping * self.steps)

    def side(self, letter):
        return [(name, self.at[kind, name]) for kind, name in self.nodes if kind == letter]


def personal_rank(world, model):
    """An item's chance is what flows in from its tags and, under the reason None, its users."""
    graph = Graph(world, model.damping)

    def terms(user, item):
        flows = graph.damping * graph.walks[user] * graph.steps[:, item]
        from_users = sum(flows[at] for _, at in graph.side("u"))
        return {tag: flows[at] for tag, at in graph.side("t")} | {None: from_users}

    return {u: {i: terms(a, b) for i, b in graph.side("i")} for u, a in graph.side("u")}


def decay(world, model, time, kinds=("ratings",)):
    as_of = max(row[3] for kind in kinds for row in getattr(world, kind))
    return 1 / (1 + (as_of - time) / DAY / model.decay_days)


def genre_profiles(world, model):
    genres = {item: listed for item, _, listed in world.items}
    raw = defaultdict(Counter)
    for (user, item), (rating, time) in ratings(world).items():
        for genre in genres.get(item, []) if rating >= 4 else []:
            raw[user][genre] += rating * decay(world, model, time) / len(genres[item])
    kept = {user: [g for g, _ in best(sums, model.top_genres)] for user, sums in raw.items()}
    return {u: {g: raw[u][g] / sum(raw[u][h] for h in top) for g in top} for u, top in kept.items()}


def genre_lists(world, model):
    stars = defaultdict(list)
    for (_, item), (rating, _) in ratings(world).items():
        stars[item].append(rating)
    mean = np.mean([rating for given in stars.values() for rating in given])

    def score(given):
        if model.rank_by == "likes" or not given:
            return sum(rating >= 4 for rating in given)
        return (sum(given) + model.prior_votes * mean) / (len(given) + model.prior_votes)

    lists = defaultdict(list)
    for item, _, genres in world.items:
        for genre in genres:
            lists[genre].append((item, float(f"{score(stars[item]):.10g}")))
    return {g: sorted(items, key=lambda pair: (-pair[1], pair[0])) for g, items in lists.items()}


def genre(world, model):
    lists, history, found = genre_lists(world, model), seen(world, ["ratings"]), defaultdict(dict)
    for user, weights in genre_profiles(world, model).items():
        for name in sorted(weights):
            unseen = [item for item, _ in lists[name] if item not in history[user]]
            for j, item in enumerate(unseen, 1):
                score = weights[name] / (2 * j - 1)
                if score > sum(found[user].get(item, {}).values()) * (1 + 1e-10):
                    found[user][item] = {name: score}
    return found


def item_vectors(world, kinds, full_text=10):
    groups = [counts(world, 1) if "taggings" in kinds else {}]
    groups.append({item: Counter(genres) for item, _, genres in world.items})
    groups.append({item: Counter(title.split()) for item, title, _ in world.items})
    known = {row[0] for row in world.items}.union(*seen(world, kinds).values())
    vectors = defaultdict(dict)
    for group in groups:
        having = Counter(name for names in group.values() for name in names)
        for item, names in group.items():
            weights = {f: (1 + log(n)) * log(1 + len(known) / having[f]) for f, n in names.items()}
            share = min(len(names) / full_text, 1) if group is groups[-1] else 1
            vectors[item] |= {name: w * sqrt(share) for name, w in unit(weights).items()}
    return {item: unit(vector) for item, vector in vectors.items()}


def content(world, model):
    kinds = ["ratings", "items"]
    vectors, liked, profiles = (
        item_vectors(world, kinds, 1),
        fans(world, kinds),
        defaultdict(Counter),
    )
    for (user, item), (rating, time) in ratings(world).items():
        sign = 1 if rating >= 4 else -model.dislike_weight if rating < 3 else 0
        for name, value in vectors.get(item, {}).items():
            profiles[user][name] += sign * decay(world, model, time) * value
    targets = {
        item: {name: value * (1 + liked[item]) ** model.popularity for name, value in v.items()}
        for item, v in vectors.items()
    }
    return {u: {i: dot(unit(p), v) for i, v in targets.items()} for u, p in profiles.items()}


def popular(world, model):
    kinds = ["taggings", "ratings"]
    return {u: {i: {None: n} for i, n in fans(world, kinds).items()} for u in seen(world, kinds)}


def trending(world, model):
    kinds, latest, scores = ["taggings", "ratings"], {}, Counter()
    for user, item, _, time in world.taggings + world.ratings:
        latest[user, item] = max(time, latest.get((user, item), time))
    likes = {row[:2] for row in world.taggings}
    likes |= {pair for pair, (rating, _) in ratings(world).items() if rating >= 4}
    for user, item in likes:
        age = (max(latest.values()) - latest[user, item]) / DAY
        scores[item] += 2 ** (-age / model.half_life_days)
    return {u: {i: {"trending": n} for i, n in scores.items()} for u in seen(world, kinds)}


def blend(alpha, of_user, of_item, scale):
    scores = Counter()
    for share, side in ((1 - alpha, of_user), (alpha, of_item)):
        scores.update({tag: share * n / scale(side.values()) for tag, n in side.items()})
    return scores


def mix(world, model):
    of_user, of_item = counts(world, 0), counts(world, 1)
    return {(u, i): blend(model.alpha, of_user[u], of_item[i], max) for u, i, _ in world.pairs}


def recency(world, model):
    found = {}
    for user, item, asked in world.pairs:
        recent = Counter()
        for (who, _, tag), time in uses(world).items():
            if who == user:
                recent[tag] += (max(asked - time, 0) + 1) ** -0.5
        found[user, item] = blend(model.alpha, recent, counts(world, 1)[item], sum)
    return found


def folk_rank(world, model):
    graph, found = Graph(world, model.damping), {}
    for user, item, _ in world.pairs:
        starts = [graph.at[node] for node in (("u", user), ("i", item)) if node in graph.at]
        if starts:
            gain = graph.walks[starts].mean(0) - graph.degrees / graph.degrees.sum()
            found[user, item] = {tag: gain[at] for tag, at in graph.side("t")}
    return found
