"""Logs of views, purchases and returns, in the models that read ratings."""

import pytest
from pytest import approx

import recspark as rs
from tests.support import column_of, lists_of

EVENTS = "user string, item string, event string, weight double, time long"
WEIGHTS = {"view": 1, "buy": 5, "return": -5}
NOW, DAY = 1_700_000_000, 86_400
LOG = [
    ("ann", "tea", "buy", 1.0, NOW - 7 * DAY),
    ("ann", "tea", "view", 1.0, NOW),
    ("ann", "mug", "buy", 1.0, NOW - DAY),
    ("ann", "mug", "return", 1.0, NOW),
    ("ann", "pot", "return", 2.0, NOW),
    ("bob", "tea", "Buy", 1.0, NOW - 14 * DAY),
    ("bob", "pot", "view", 1.0, NOW - 7 * DAY),
    *[("cy", "jam", "view", 1.0, NOW - 21 * DAY)] * 1000,
]


def scores(model, table, user, **options):
    found = model.recommend(
        events=table(EVENTS, LOG, 3), users=table("user string", [(user,)]), **options
    )
    return {row["item"]: row["score"] for row in lists_of(found, "user")[user]}


def test_events_add_up_to_one_like_or_none(table):
    found = scores(rs.Popular(event_weights=WEIGHTS), table, "new")
    assert found == {"tea": 2, "jam": 1, "pot": 1, "mug": 0}


def test_trending_ages_each_fan_by_their_latest_event(table):
    found = scores(rs.Trending(event_weights=WEIGHTS), table, "new")
    assert found == approx({"tea": 1.25, "pot": 0.5, "jam": 0.125, "mug": 0})


@pytest.mark.parametrize(
    ("repeats", "expected"),
    [("never", ["jam"]), ("allowed", ["tea", "jam", "mug"]), ("only", ["tea", "mug"])],
)
def test_repeats_decide_what_comes_back_and_a_disliked_item_never_does(repeats, expected, table):
    assert (
        list(scores(rs.Popular(event_weights=WEIGHTS, repeats=repeats), table, "ann")) == expected
    )


def test_genre_and_content_read_events_as_likes(table):
    genres = [
        ("tea", "Drink"),
        ("mug", "Ware"),
        ("pot", "Ware"),
        ("chai", "Drink"),
        ("cup", "Ware"),
    ]
    frames = {"events": table(EVENTS, LOG), "items": table("item string, genres string", genres)}
    profiles = rs.Genre(event_weights=WEIGHTS).profiles(**frames)
    assert column_of(profiles, "user", "genre") == {"ann": ["Drink"], "bob": ["Ware", "Drink"]}
    content = lists_of(rs.Content(event_weights=WEIGHTS).recommend(**frames), "user")["ann"]
    assert [row["item"] for row in content if row["score"]] == ["chai"]


def test_a_type_with_no_weight_stops_the_run_with_a_flag_to_paste(cli, write):
    write("log.csv", "user,item,event\n1,a,view\n1,b,buy\n")
    given = "recommend popular --events @log.csv --output @out"
    assert "--event-weights buy=5 view=1" in cli(f"{given} --event-weights buy=5", code=3).err
    assert (
        "needs times"
        in cli(
            "recommend trending --events @log.csv --output @out --event-weights buy=5 view=1",
            code=3,
        ).err
    )
