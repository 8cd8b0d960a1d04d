"""Which lines are rows, which columns are used, and what is shown of them. No Spark."""

import math
import time

import pytest

from recspark.ingest.columns import RuleColumns
from tests.ingest.reading import parse, refusal

RATINGS = "user,item,rating,time\n"


def test_rows_above_a_header_are_rows_and_only_titles_are_skipped():
    text = f"Ratings\nSaved,2024-05-01\n\nu1,a,5,1700000000\nann,b,4,1700000000\n{RATINGS}"
    found = parse("ratings", text + f"u2,c,3,1700000000\n,,,\n{RATINGS}")
    assert [row[:2] for row in found.rows] == [("ann", "b"), ("u1", "a"), ("u2", "c")]
    assert found.summary.facts()["skipped"] == {"blank": 2, "repeated_header": 1, "title": 2}


def test_a_malformed_row_above_a_header_is_no_title():
    assert "has 3 columns" in refusal(parse, "ratings", f"u1,7,5\n{RATINGS}u2,7,3,1700000000\n")


def test_a_short_row_at_the_top_of_a_file_with_no_header_is_kept():
    found = parse("taggings", "ann\tmug\nann\tcup\ttea\nann\tpot\ttea\n")
    assert found.column("tag") == {"mug": [], "cup": ["tea"], "pot": ["tea"]}


@pytest.mark.parametrize(
    ("kind", "text", "ids"),
    [
        ("deny_items", "42\n43\nitem\n", ["42", "43"]),
        ("deny_items", "red mug\nitem\ncup\n", ["cup", "red mug"]),
        ("deny_items", 'item\n42,\n"a,b"\n', ["42", "a,b"]),
        ("users", "ann\nbo\nuser\ncy\n", ["ann", "bo", "cy"]),
    ],
)
def test_no_id_of_a_list_is_dropped(kind, text, ids):
    assert [row[0] for row in parse(kind, text).rows] == ids


def test_a_deny_list_has_no_tolerance_for_malformed_rows():
    error = refusal(parse, "deny_items", "item\n1\n2,recalled\n", max_bad_share=0.9)
    assert "'2,recalled'" in error
    assert "max-bad-share" not in error


def test_a_deny_list_may_name_users():
    assert parse("deny_items", "userId,item\nann,tea\n").rows == [("ann", "tea")]
    assert "no rule uses: id" in refusal(parse, "deny_items", "id,item\n1,tea\n")


def test_a_column_of_a_filter_is_used_or_refused():
    stock = "item,region,in_stock\nmug,UK,0\n"
    match = RuleColumns(optional=["region", "size"])
    assert "no rule uses: region, in_stock" in refusal(parse, "allow_items", stock)
    assert "no rule uses: in_stock" in refusal(parse, "allow_items", stock, rules=match)
    named = parse("allow_items", stock, rules=match, column={"item": "item"})
    assert named.rows == [("mug", ["UK"])]


def test_attributes():
    text = "item,title,genre,tags,Brand\n1,A,Drama|War,Old; Long, Acme Ltd \n2,B,,,\n"
    rules = RuleColumns(["brand", "genres", "genre", "tags"])
    found = parse("items", text, rules=rules, with_words=True)
    assert found.column("attribute:brand") == {"1": ["Acme Ltd"], "2": []}
    assert found.column("attribute:genres") == {"1": ["Drama", "War"], "2": []}
    assert found.column("attribute:genre") == found.column("attribute:genres")
    assert found.column("attribute:tags") == found.column("tag") == {"1": ["old", "long"], "2": []}
    # A rule does not change the scores.
    assert found.column("unnamed_word")["1"] == ["acme", "ltd"]
    error = refusal(parse, "items", text, rules=RuleColumns(["maker"]))
    assert "no column maker, which a rule names. Its columns are: item, title, genre" in error


def test_events():
    text = "user,item,event_type,weight,time,basket\n1,a, View ,2,1700000000, b1\n"
    text += "1,a,buy,-1,1700000000,\n"
    assert parse("events", text).rows == [
        ("1", "a", -1, 1700000000, ["buy"], []),
        ("1", "a", 2, 1700000000, ["view"], ["b1"]),
    ]
    assert "the event is empty" in refusal(parse, "events", "user,item,event\n1,a,\n")
    assert "event=action" in refusal(parse, "events", "user,item,action\n1,a,view\n")
    assert "no event column" in refusal(parse, "events", "event_id,user,item\n1,1,a\n")


def test_between_semicolons_a_point_may_mark_thousands():
    text = "user;item;weight\n1;a;1.200\n1;b;2\n"
    assert "thousands or decimals: '1;a;1.200'" in refusal(parse, "events", text)
    assert parse("events", text + "1;c;0.5\n").column("weight")["a"] == 1.2


def test_a_column_of_times_is_offered_as_the_time():
    error = refusal(parse, "ratings", "user,item,seen,stars\n1,a,2024-01-01,5\n")
    assert "time=seen" in error
    error = refusal(parse, "ratings", "user,item,time,made\n1,a,1,2024-01-01\n")
    assert "rating=made" not in error


def test_typed_headers():
    text = "user_id:token\titem_id:token\trating:float\ttimestamp:float\nu\ti\t5\t1700000000\n"
    assert parse("ratings", text).rows == [("u", "i", 5, 1700000000)]


def test_words_of_columns_that_nobody_named_are_kept_apart():
    text = "item,title,plot,notes\n1,Heat (1995),a robbery,lawsuit\n"
    found = parse("items", text, with_words=True)
    assert found.rows == [("1", "Heat (1995)", ["heat"], ["robbery", "lawsuit"])]
    found = parse("items", text, with_words=True, column={"text": "plot"})
    assert found.rows == [("1", "Heat (1995)", ["heat", "robbery"])]


def test_numbers_times_and_flags_are_no_words():
    text = "item,price,added,sold,in_stock,notes\n"
    text += "1,19.99,2024-03-01T10:00:00Z,1/12/2024,True,no lid\n"
    assert parse("items", text, with_words=True).rows == [("1", ["no", "lid"])]


def test_unused_columns_are_never_shown():
    rows = [
        "1,a,abc,1700000000,P",
        "1,a,1700000000,P",
        "1,a,5,1700000000,P,P",
        '1,a,5,1700000000,"P',
    ]
    text = "user,item,rating,time,email\n2,b,5,1700000000,P\n" + "\n".join(rows)
    assert "P" not in refusal(parse, "ratings", text)
    rejects = parse("ratings", text, max_bad_share=1.0).rejects
    assert [reject.row[:4] for reject in rejects if "P" not in reject.row] == ["1,a,"] * 4
    assert "P" not in refusal(parse, "items", "item,title,notes\n,A,P\n")


def test_the_null_of_a_database_is_null_in_any_column():
    assert parse("items", "item\ttitle\tgenres\n1\t\\N\t\\N\n").rows == [("1", "", [])]
    assert "the user is empty" in refusal(parse, "ratings", "user,item\n\\N,1\n")


def test_quotes_escaped_by_backslashes_need_an_option():
    text = '"item";"title"\n"1";"The \\"Red\\" Barn"\n"2";"C:\\\\"\n'
    assert "--items-option 'escape=\\'" in refusal(parse, "items", text)
    found = parse("items", text, option={"escape": "\\"})
    assert found.rows == [("1", 'The "Red" Barn'), ("2", "C:\\")]


def test_a_column_for_each_genre():
    text = "item,title,War,Noir,Epic\n1,A,1,0,1\n2,B,0,0,0\n"
    for columns in ("War+Noir+Epic", "War..Epic", "3..5"):
        found = parse("items", text, column={"genres": columns})
        assert found.column("genre") == {"1": ["War", "Epic"], "2": []}
    bare = "1|A|1|0|1\n2|B|0|1|0\n"
    assert "genres=FIRST..LAST" in refusal(parse, "items", bare)
    found = parse("items", bare, column={"item": "1", "genres": "3+4+5"})
    assert found.column("genre") == {"1": ["3", "5"], "2": ["4"]}


def test_an_empty_time_is_called_so():
    text = "user,item,date\n1,a,25/04/2021\n1,b,\n"
    error = refusal(parse, "ratings", text, time_format="%d/%m/%Y")
    assert "the time is empty: '1,b,'" in error
    assert "--ratings-where 'date IS NOT NULL'" in error
    assert "--ratings-column time=none" in error


def test_one_zero_does_not_hide_dates_written_as_numbers():
    text = "user,item,date\n1,a,20240101\n1,b,20240102\n1,c,0\n"
    assert "--ratings-time-format %Y%m%d" in refusal(parse, "ratings", text, as_of=1.0)
    counter = "user,item,time\n" + "".join(f"1,a,{n}\n" for n in range(0, 70_000, 100))
    assert len(parse("ratings", counter).rows) == 700


@pytest.mark.parametrize(
    ("cell", "time_format", "seconds"),
    [
        ("2024", "%Y", 1_704_067_200),
        ("202401", "%Y%m", 1_704_067_200),
        ("202401010001", "%Y%m%d%H%M", 1_704_067_260),
        ("20240101000001", "%Y%m%d%H%M%S", 1_704_067_201),
        ("1012024", "%d%m%Y", 1_704_067_200),
    ],
)
def test_a_date_written_as_a_number_needs_its_format(cell, time_format, seconds):
    text = f"user,item,date\n1,a,{cell}\n"
    assert f"--ratings-time-format {time_format} or" in refusal(parse, "ratings", text)
    assert parse("ratings", text, time_format=time_format).rows == [("1", "a", seconds)]


def test_a_file_that_ends_inside_a_time_is_refused():
    text = f"{RATINGS}1,a,5,1700000000\n1,b,5,1700"
    assert "ends in the middle of a time: '1,b,5,1700'" in refusal(parse, "ratings", text)
    assert len(parse("ratings", text + "000000").rows) == 2


def test_a_future_event_is_malformed_unless_as_of_leaves_it_out():
    now = time.time()
    text = f"user,item,time\n1,a,{now + 86_400:.0f}\n1,b,{now + 3 * 86_400:.0f}\n"
    assert "1 of 2" in refusal(parse, "events", text)
    assert "two days in the future" in refusal(parse, "events", text, as_of=now + 9e6)
    assert parse("events", text, as_of=now + 2 * 86_400).summary.after_as_of == 1
    assert len(parse("pairs", text).rows) == 2


def test_as_of_with_no_times_is_said_aloud():
    found = parse("ratings", "user,item\n1,a\n")
    assert "has no times" in found.summary.notices(found.source, 5.0)[0]
    assert not found.summary.notices(found.source, None)


@pytest.mark.parametrize(("cell", "marker"), [("-1.0", -1), ("-1", "-1"), ("", ""), ("NA", "na")])
def test_a_rating_named_as_unrated_is_no_number(cell, marker):
    found = parse("ratings", f"user,item,rating\n1,a,{cell}\n1,b,4\n", unrated=marker)
    assert math.isnan(found.column("rating")["a"])
    assert (found.summary.ranges["rating"], found.summary.unrated) == ((4, 4), 1)
