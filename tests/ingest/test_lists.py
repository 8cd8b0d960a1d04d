"""Lists and scales as people's tools write them. No Spark."""

import csv
import io

import pytest

from recspark.ingest.scale import like_threshold
from tests.ingest.reading import parse, refusal


def catalogue(role, cells):
    text = io.StringIO()
    csv.writer(text).writerows([("item", role), *enumerate(cells)])
    return text.getvalue()


def lists(role, *cells, **options):
    found = parse("items", catalogue(role, cells), **options).column(role[:-1])
    return [found[str(n)] for n in range(len(cells))]


@pytest.mark.parametrize(
    "cell",
    [
        "['Noir' 'Space Opera']",
        "['Noir'\n 'Space Opera']",
        "{'Space Opera', 'Noir'}",
        "('Noir', 'Space Opera')",
        'c("Noir", "Space Opera")',
        "[['Noir', 'Space Opera']]",
        '[null, "Noir", ["Space Opera"]]',
        '[{"id": 1, "name": "Noir"}, {"id": 2, "name": "Space Opera"}]',
        "[{'id': 1, 'name': 'Noir'}, {'id': 2, 'name': 'Space Opera'}]",
        "<Noir><Space Opera>",
        "[Noir, Space Opera]",
        '{Noir,"Space Opera",NULL}',
        "WrappedArray(Noir, Space Opera)",
        "array(['Noir', 'Space Opera'], dtype=object)",
    ],
)
def test_two_names(cell):
    assert lists("genres", cell, "[]")[0] == ["Noir", "Space Opera"]


@pytest.mark.parametrize("cell", ['[{"id": 1}]', "['a' ... 'z']", "[{1, a}]", "[a], [b]"])
def test_a_list_with_no_names_to_read_is_malformed(cell):
    assert "in brackets" in refusal(lists, "genres", cell)


def test_brackets_around_one_name_are_syntax_where_other_cells_are_lists():
    assert lists("tags", "[a, b]", "[hip hop]", "[]") == [["a", "b"], ["hip hop"], []]
    assert lists("genres", '{"A b",C}', "{C}", '{"A b"}') == [["A b", "C"], ["C"], ["A b"]]


def test_angle_brackets_are_syntax_only_where_the_input_shows_it():
    assert lists("tags", "<a><c++>", "<b>") == [["a", "c++"], ["b"]]
    assert lists("tags", "<a>", "<b>", list_separator="><") == [["a"], ["b"]]
    assert lists("tags", "<b>", "x|y") == [["<b>"], ["x", "y"]]
    assert "not clear" in refusal(lists, "tags", "<a><b>", "x|y")


def test_a_tag_with_a_space_in_a_marked_cell_puts_spaces_in_doubt():
    cells = ["folk song"] * 12 + ["folk song,sea shanty"]
    assert "--items-list-separator ," in refusal(lists, "tags", *cells)
    assert lists("tags", *cells, list_separator=",")[-2:] == [["folk song"], cells[-1].split(",")]
    assert lists("tags", "css, web", list_separator="space") == [["css", "web"]]


def test_a_genre_made_of_other_genres_is_in_doubt():
    cells = ["War Noir", "War", "Noir"]
    assert "'War Noir' may be one genre or 2" in refusal(lists, "genres", *cells)
    assert lists("genres", *cells, list_separator="space")[0] == ["War", "Noir"]
    assert lists("genres", *cells, "War|Noir")[0] == ["War Noir"]
    assert "may be one genre or 2" in refusal(lists, "genres", "War Noir", "War", "Epic")
    assert "may be one genre or 2" in refusal(lists, "genres", "War/Noir", "War", "Noir")
    assert lists("genres", "Science Fiction", "Fiction")[0] == ["Science Fiction"]


def threshold(ratings, requested=None, **options):
    text = "user,item,rating\n" + "".join(f"1,{n},{r}\n" for n, r in enumerate(ratings))
    return like_threshold(parse("ratings", text, **options).summary, "file", requested)


STARS = [1, 2, 3, 4, 5, 4.5] * 10


def test_one_outlier_does_not_change_the_scale():
    assert (threshold(STARS), threshold([2 * rating for rating in STARS])) == (4, 8)
    assert "only 1 of 61 are above 5" in refusal(threshold, [*STARS, 10])
    assert "in doubt" in refusal(threshold, [1, 3, 4, 5, 5, 10])
    assert "in doubt" in refusal(threshold, [0, 1, 1] * 10 + [5], unrated="none")
    assert threshold([*STARS, 10], 4) == threshold([*STARS, 99], unrated=99) == 4


@pytest.mark.parametrize("marker", [-1, 0, -99])
def test_a_marker_for_not_rated_must_be_named(marker):
    ratings = STARS + [marker] * 30
    assert f"--ratings-unrated {marker}" in refusal(threshold, ratings, 4)
    assert threshold(ratings, unrated=marker) == threshold(ratings, unrated="none") == 4


def test_a_scale_may_reach_zero_and_below():
    assert threshold([0, *STARS]) == 4
    assert threshold([-1, 1], 1) == threshold([-2, -1, 0, 1, 2], 1) == 1
