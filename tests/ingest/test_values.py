import numpy as np
import pyarrow as pa
import pytest

from recspark.ingest.events import Events
from recspark.ingest.values import parse_numbers, parse_times
from recspark.ingest.words import normal_tag, words

NOON = 1_614_859_200  # 2021-03-04T12:00:00Z


def column(*cells):
    return pa.chunked_array([cells])


def test_every_unambiguous_spelling_of_a_time_is_the_same_time():
    spellings = column(
        "1614859200",
        " 1614859200.0 ",
        "1614859200000",
        "1614859200000000",
        "1,614,859,200",
        "2021-03-04T12:00:00",
        "2021-03-04 12:00",
        "2021-03-04T12:00:00Z",
        "2021/03/04 12:00:00",
        "2021-03-04T17:30:00+05:30",
        "2021-03-04T07:00:00.000-0500",
        "2021-03-04 12:00:00 UTC",
        "4 Mar 2021 12:00",
        "March 4, 2021 12:00 PM",
    )
    assert parse_times(spellings).tolist() == [NOON] * len(spellings)


def test_ambiguous_and_impossible_times_are_left_unread():
    spellings = column("03/04/2021", "04.03.2021", "13/04/2021", "2021-13-45", "now", "", "March")
    assert np.isnan(parse_times(spellings)).all()


@pytest.mark.parametrize(
    ("text", "time_format"), [("04/03/2021 12h", "%d/%m/%Y %Hh"), ("44259.5", "spreadsheet")]
)
def test_a_named_format_is_used(text, time_format):
    assert parse_times(column(text), time_format)[0] == pytest.approx(NOON, abs=1e-3)


def test_numbers_as_people_type_them():
    assert parse_numbers(column("4.5", "4,5", " 4.50", "４.５", "+4.5")).tolist() == [4.5] * 5
    assert np.isnan(parse_numbers(column("abc", "", "1,234", "4 stars", "NaN"))).all()


def test_case_width_and_composition_do_not_make_new_tags():
    spellings = ["CSS", "css", "ｃｓｓ", " css\u00a0", "Énergie", "E\u0301nergie"]
    assert set(map(normal_tag, spellings)) == {"css", "énergie"}


def test_words_of_mixed_text():
    assert words("The <b>Toy</b> Story 2: 玩具总动员") == [
        "toy",
        "story",
        "玩具",
        "具总",
        "总动",
        "动员",
    ]


def test_of_two_ratings_the_later_stands_and_then_the_higher():
    columns = {"user": [0] * 4, "item": [0, 0, 1, 1], "rating": [5, 1, 2, 3], "time": [1, 2, 7, 7]}
    events = Events({name: np.array(values) for name, values in columns.items()})
    assert events.distinct()["rating"].tolist() == [1, 3]


def test_codes_too_large_for_one_key_stay_distinct():
    big = 2**31 - 1
    columns = {"user": [big, big, 0], "item": [big, big, 0], "tag": [big, 1, 0]}
    events = Events({name: np.array(values, np.int32) for name, values in columns.items()})
    assert events.distinct()["tag"].tolist() == [0, 1, big]


def test_a_zone_is_read_right_or_not_at_all():
    right = column(
        "Thu Mar 04 2021 14:00:00 GMT+0200",
        "Thu Mar 04 2021 14:00:00 GMT+0200 (Eastern European Standard Time)",
        "4 Mar 2021 09:00 UTC-3",
        "4 Mar 2021 17:30 GMT+5:30",
        "2021-03-04 14:00:00 GMT+02:00",
        "Thu Mar 04 12:00:00 UTC 2021",
        "Thu, 04 Mar 2021 04:00:00 -0800",
        "12:00 PM MAR 4 2021",
        "THU MARCH 4TH 2021 12:00",
    )
    assert parse_times(right).tolist() == [NOON] * len(right)
    named = column("Thu Mar 04 04:00:00 PST 2021", "4 Mar 2021 1:00 PM CET", "2021-03-04 17:30 IST")
    assert np.isnan(parse_times(named)).all()
    assert np.isnan(parse_times(column("Mar 4 2021 4 AM PST", "Mar 4 2021 04:00PST"))).all()
