"""Small seeded inputs, with many ties and repeats."""

import random
from dataclasses import dataclass

DAY = 86_400
GENRES = ["Action", "Comedy", "Drama", "Horror", "Sci-Fi"]
WORDS = ["night", "river", "glass", "iron", "moon", "garden", "signal", "harbour"]
SCHEMAS = {
    "taggings": "user string, item string, tags array<string>, time long",
    "ratings": "user string, item string, rating double, time long",
    "items": "item string, title string, genres array<string>",
    "events": "user string, item string, weight int, time long, basket int",
    "pairs": "user string, item string, time long",
}


@dataclass
class World:
    taggings: list
    ratings: list
    items: list
    pairs: list
    events: list

    def frames(self, table, kinds, partitions=1):
        frames = {}
        for kind in kinds:
            rows = list(getattr(self, kind))
            random.Random(partitions).shuffle(rows)
            frames[kind] = table(SCHEMAS[kind], rows, partitions)
        return frames


def make_world(seed, users=24, items=30):
    rng = random.Random(seed)

    def skewed(count):
        return str(int(count * rng.random() ** 1.7))

    def moment():
        return 1_600_000_000 + rng.randrange(400) * DAY

    def tags():
        return [f"t{skewed(14)}" for _ in range(rng.randrange(4))]

    taggings = [(skewed(users), skewed(items), tags(), moment()) for _ in range(110)]
    stars = [1.0, 2.5, 3.5, 4.0, 4.5, 5.0, 5.0]
    ratings = [(skewed(users), skewed(items), rng.choice(stars), moment()) for _ in range(150)]
    # Item 0 is rated but not in the catalogue, and the last two are in nobody's history.
    catalogue = [
        (str(item), " ".join(rng.choices(WORDS, k=2)), rng.sample(GENRES, rng.randrange(4)))
        for item in range(1, items + 2)
    ]
    asked = {(skewed(users), skewed(items)) for _ in range(25)} | {("new", "1"), ("0", "new")}
    pairs = [(user, item, moment()) for user, item in sorted(asked)]
    # Basket numbers start again for each user. Some lines are returns, and some have no basket.
    events = [
        (str(user), skewed(items), rng.choice([1, 1, 1, 2, -1]), time, basket)
        for user in range(users)
        for basket, time in [(1, moment()), (2, moment()), (None, moment())]
        for _ in range(rng.randrange(1, 9))
    ]
    return World(taggings, ratings, catalogue, pairs, events)
