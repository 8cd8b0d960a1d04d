"""Results on the real data sets, against ones that were computed independently."""

import csv

import pytest
from pytest import approx

from tests.support import lists_of, run_tool

pytestmark = pytest.mark.slow

CONFIG = """
[jobs]
tag_score = { command = "recommend tag-score", expand_below = 0 }
tag_score_uses = { command = "recommend tag-score", expand_below = 0, tag_popularity = "uses" }
graph.command = "recommend graph"
similar_tags = { command = "similar-tags", min_items = 1 }
suggest_mix.command = "suggest-tags mix"
genre.command = "recommend genre"
mean = { command = "recommend genre", rank_by = "mean", prior_votes = 0 }
"""


def test_results_match_the_expected_files(shared, split, cli, out, write):
    posts, films = split("bibsonomy-posts"), shared / "data/movielens"
    jobs = CONFIG.strip().splitlines()
    write("tags.toml", "\n".join(jobs[:6]))
    write("films.toml", "\n".join([jobs[0], *jobs[6:]]))
    cli(f"run @tags.toml --taggings {posts}/train.csv --pairs {posts}/pairs.csv --output @out")
    cli(f"run @films.toml --ratings {films}/ratings.csv --items {films}/movies.csv --output @out")

    def both(name, table):
        with open(shared / f"expected/{name}.csv", encoding="utf-8") as file:
            expected = list(csv.DictReader(file))
        *keys, entry, score, _ = expected[0]
        ours = lists_of([row for row in out.rows(table) if row.get("source") != "popular"], *keys)
        for key, rows in lists_of(expected, *keys).items():
            yield [{row[entry]: float(row[score]) for row in side} for side in (ours[key], rows)]

    for name, table in {
        "bibsonomy_tag_score": "tag_score/recommendations",
        "bibsonomy_tag_score_uses": "tag_score_uses/recommendations",
        "bibsonomy_similar_tags": "similar_tags/similar_tags",
        "bibsonomy_suggest_mix": "suggest_mix/suggestions",
        "movielens_genre": "genre/recommendations",
        "movielens_profiles": "genre/profiles",
        "movielens_genre_lists_likes": "genre/genre_lists",
        "movielens_genre_lists_mean": "mean/genre_lists",
    }.items():
        for ours, theirs in both(name, table):
            assert list(ours.values()) == approx(list(theirs.values()), rel=1e-5), name
            # Only an entry that ties with the last may have been replaced.
            last = min(theirs.values())
            assert {e: ours.get(e, last) for e in theirs} == approx(theirs, rel=1e-5), name

    overlaps = [
        len(ours.keys() & theirs.keys()) / len(theirs)
        for ours, theirs in both("bibsonomy_graph", "graph/recommendations")
    ]
    assert sum(overlaps) / len(overlaps) >= 0.98


@pytest.mark.parametrize(
    ("method", "least"), [("recency", 0.350), ("graph", 0.327), ("learned", 0.390)]
)
def test_suggestions_are_accurate(method, least, split, cli, out):
    posts = split("bibsonomy-posts")
    cli(
        f"suggest-tags {method} --taggings {posts}/train.csv "
        f"--pairs {posts}/pairs.csv --output @out"
    )
    assert float(run_tool("holdout.py", "f1", posts, out.location("suggestions"))) >= least


BIBSONOMY = "--taggings-column user=1 item=2 time=3 tags=4"
RAW_FILES = {
    "movielens": (
        "recommend popular --ratings movielens/ratings.csv --items movielens/movies.csv "
        "--taggings movielens/tags.csv",
        {"ratings": 100_004, "items": 9_125, "taggings": 1_296},
    ),
    "lastfm": (
        "describe --taggings lastfm/user_taggedartists.dat --items lastfm/artists.dat",
        {"taggings": 186_479, "items": 17_632},
    ),
    "lastfm's tag names": (
        "similar-items --items lastfm/tags.dat --items-column item=tagID title=tagValue "
        "--encoding latin-1",
        {"items": 11_946},
    ),
    "bibsonomy": (
        f"describe --taggings bibsonomy/bib_sample_*.txt {BIBSONOMY}",
        {"taggings": 41_764},
    ),
    "anime": (
        "recommend genre --ratings anime/anime_ratings.dat --ratings-column rating=Feedback "
        "--items anime/anime_info.dat",
        {"ratings": 419_943, "items": 7_390},
    ),
}


@pytest.mark.parametrize(("command", "rows"), RAW_FILES.values(), ids=RAW_FILES)
def test_raw_files_are_read_whole_with_options_alone(command, rows, shared, cli, out):
    cli(
        " ".join(f"{shared}/data/{w}" if "/" in w else w for w in command.split()),
        "--output",
        out.path,
    )
    assert {kind: facts["rows"] for kind, facts in out.manifest()["inputs"].items()} == rows
