"""Seeded synthetic logs of any size, for timing only.

Activity, popularity and tag use are heavy-tailed, and users, items and tags share latent topics,
as in real logs. Accuracy measured on this data means nothing.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

TOPICS = 200
GENRES = [f"Genre{n}" for n in range(19)]


class Size(NamedTuple):
    rows: int
    users: int
    items: int
    tags: int = TOPICS


def zipf(rng, size, count, exponent=1.0, shift=1.0):
    """Draw `count` values below `size` with probability falling as (value + shift) ** -exponent."""
    cumulative = np.cumsum((np.arange(size) + shift) ** -exponent)
    return np.searchsorted(cumulative, rng.random(count) * cumulative[-1])


def in_topic(rng, topics, size, shift):
    """Draw one of `size` ids for each topic; id x belongs to topic x % TOPICS."""
    return zipf(rng, size // TOPICS, len(topics), shift=shift) * TOPICS + topics


def interactions(rng, rows, users, items):
    """Return exactly `rows` distinct (user, item) pairs, in random order."""
    favourites = zipf(rng, TOPICS, users * 3, 0.7).reshape(users, 3)
    keys = np.empty(0, np.int64)
    while len(keys) < rows:
        count = max(int((rows - len(keys)) * 1.5), rows // 10, 100)
        user = zipf(rng, users, count, 0.8, shift=users / 1000)
        topical = in_topic(rng, favourites[user, rng.integers(0, 3, count)], items, 2.0)
        item = np.where(rng.random(count) < 0.6, topical, zipf(rng, items, count, shift=30.0))
        keys = np.sort(np.concatenate([keys, user * items + item]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.divmod(rng.permutation(keys)[:rows], items)


def join_lists(words, lengths, separator):
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, words), separator)


def write(path, columns, delimiter, header):
    options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="none")
    with open(path, "wb") as file:
        if header:
            file.write((delimiter.join(columns) + "\n").encode())
        csv.write_csv(pa.table(columns), file, options)


def write_tags(rng, out, size):
    user, item = interactions(rng, size.rows, size.users, size.items)
    lengths = rng.geometric(0.3, size.rows)
    owner = np.repeat(item, lengths)
    slot = zipf(rng, 12, len(owner))
    typical = in_topic(rng, np.repeat(np.arange(size.items) % TOPICS, 12), size.tags, 1.0)
    general = zipf(rng, size.tags, size.items * 12, 1.1, shift=3.0)
    typical = np.where(rng.random(size.items * 12) < 0.6, typical, general)
    noise = zipf(rng, size.tags, len(owner), shift=3.0)
    tag = np.where(rng.random(len(owner)) < 0.75, typical[owner * 12 + slot], noise)
    words = pa.array([f"tag{n}" for n in rng.permutation(size.tags)]).take(tag)
    columns = {
        "user": rng.permutation(size.users)[user] + 1,
        "item": rng.permutation(size.items)[item] + 1,
        "tags": join_lists(words, lengths, " "),
    }
    write(out / "bookmarks.tsv", columns, "\t", header=False)


def write_ratings(rng, out, size):
    user, item = interactions(rng, size.rows, size.users, size.items)
    ids = rng.permutation(size.items) + 1
    quality = rng.normal(3.5, 0.5, size.items)
    stars = np.clip(np.round(2 * (quality[item] + rng.normal(0, 0.9, size.rows))) / 2, 0.5, 5)
    ratings = {
        "userId": rng.permutation(size.users)[user] + 1,
        "movieId": ids[item],
        "rating": stars,
        "timestamp": rng.integers(850_000_000, 1_700_000_000, size.rows),
    }
    write(out / "ratings.csv", ratings, ",", header=True)
    write_catalogue(rng, out, ids)


def write_events(rng, out, size):
    """Two years in which each item is released and fades, so that time and order carry signal."""
    user, item = interactions(rng, size.rows, size.users, size.items)
    ids = rng.permutation(size.items) + 1
    days = (rng.uniform(0, 730, size.items)[item] + rng.exponential(45, size.rows)) % 730
    events = {
        "user": rng.permutation(size.users)[user] + 1,
        "item": ids[item],
        "event": pa.array(["view", "cart", "buy"]).take(zipf(rng, 3, size.rows, 2.0)),
        "time": 1_640_000_000 + (days * 86_400).astype(np.int64),
    }
    write(out / "events.csv", events, ",", header=True)
    write_catalogue(rng, out, ids)


def write_baskets(rng, out, size):
    """Purchases, of which a user has about four in each basket."""
    user, item = interactions(rng, size.rows, size.users, size.items)
    ids = rng.permutation(size.items) + 1
    visit = rng.integers(0, np.bincount(user)[user] // 4 + 1)
    events = {
        "user": rng.permutation(size.users)[user] + 1,
        "item": ids[item],
        "event": pa.repeat("buy", size.rows),
        "time": 1_640_000_000 + visit * 3_600,
        "basket": visit * size.users + user,
    }
    write(out / "events.csv", events, ",", header=True)
    write_catalogue(rng, out, ids)


def write_catalogue(rng, out, ids):
    genres = [
        "|".join(sorted({GENRES[g] for g in zipf(rng, len(GENRES), rng.integers(1, 5))}))
        for _ in ids
    ]
    movies = {"movieId": ids, "title": [f"Film {n}" for n in ids], "genres": genres}
    write(out / "movies.csv", movies, ",", header=True)


def generate(kind, out: Path, size: Size, seed):
    out.mkdir(parents=True, exist_ok=True)
    writers = {
        "tags": write_tags,
        "ratings": write_ratings,
        "events": write_events,
        "baskets": write_baskets,
    }
    writers[kind](np.random.default_rng(seed), out, size)
