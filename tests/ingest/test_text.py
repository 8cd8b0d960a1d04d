"""Delimited text as people save it, from bytes to clean rows, without Spark."""

import re

import pytest

from tests.ingest.reading import parse, refusal


def read(kind, text, **given):
    return parse(kind, text, **given).rows


HEADER, BODY = "userId,movieId,rating,timestamp\n", "1,007,4.5,1260759144\n2,7,3,1260759179\n"
CLEAN = HEADER + BODY
SAVED_AGAIN = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "double colons": BODY.replace(",", "::"),
    "no header": BODY,
    "no header, with a title": "Ratings of March\n" + BODY,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title rows": "Ratings, by user,,\nExported,2024-01-01,,\n\n" + CLEAN,
    "a sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header spellings": " User_ID ,ARTIST ID,Rating,unixTimeStamp\n" + BODY,
    "column order": "date,rating,book,user\n1260759144,4.5,007,1\n1260759179,3,7,2",
    "repeated header": HEADER + BODY.replace("\n", "\n\ufeff" + HEADER, 1) + HEADER.upper(),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "spaces after commas": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "),
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "an empty last header": HEADER.replace("\n", ",\n") + BODY,
}


@pytest.mark.parametrize("text", SAVED_AGAIN.values(), ids=SAVED_AGAIN)
def test_a_file_saved_another_way_gives_the_clean_rows(text):
    assert read("ratings", text) == [("1", "007", 4.5, 1260759144), ("2", "7", 3, 1260759179)]


@pytest.mark.parametrize(
    "cell",
    [
        "css web",
        "css, web",
        "css;web",
        "css|web",
        '["css","web"]',
        "['css', 'web']",
        "css，web",
        "CSS\u3000web ",
    ],
)
def test_tag_lists(cell):
    assert read("taggings", f"1\ta\t{cell}\n2\tb\n") == [("1", "a", ["css", "web"]), ("2", "b", [])]


def test_the_whole_input_decides_whether_a_space_separates():
    assert [row[2] for row in read("taggings", "1\ta\thip hop, rap\n1\tb\thip hop\n")] == [
        ["hip hop", "rap"],
        ["hip hop"],
    ]
    spaced = "".join(f"1\t{n}\tcss web\n" for n in range(20))
    assert read("taggings", spaced + "2\ta\tcss, web design\n")[-1][2] == ["css", "web design"]
    unclear = "1\ta\trap, pop\n1\tb\thip hop\n1\tc\tnew wave\n"
    assert "--taggings-list-separator" in refusal(parse, "taggings", unclear)
    assert read("taggings", unclear, list_separator=",")[1][2] == ["hip hop"]


def test_odd_tags_are_ordinary():
    tags = ["null", "na", "c++", "c#", '"', "日本語", "[draft]"]
    text = "".join(f"1\t{n}\t{tag}\n" for n, tag in enumerate([*tags, '"']))
    assert [row[2] for row in read("taggings", text)] == [[tag] for tag in [*tags, '"']]


def test_a_tag_column_is_never_split():
    assert read("taggings", 'user,item,tag\n1,a,"Rock, Paper"\n') == [("1", "a", ["rock, paper"])]


def test_catalogue_text_stays_whole():
    text = (
        "movieId,title,genres\n"
        '1,"Say ""Hi"", Bob (1999)",Drama\n2,"Two\n\nlines","Drama, Romance"\n'
        '3,Untold,(no genres listed)\n4,Short\n5,12" Single,动作，喜剧\n6,Far,Science Fiction\n'
    )
    assert read("items", text) == [
        ("1", 'Say "Hi", Bob (1999)', ["Drama"]),
        ("2", "Two\n\nlines", ["Drama", "Romance"]),
        ("3", "Untold", []),
        ("4", "Short", []),
        ("5", '12" Single', ["动作", "喜剧"]),
        ("6", "Far", ["Science Fiction"]),
    ]


def test_a_headerless_row_is_not_taken_for_a_header():
    assert read("items", "1::Akira::Anime\n2::Book::Drama\n")[0] == ("1", "Akira", ["Anime"])
    assert read("taggings", "ann\thttp://a.example/?x=1,2\turl\n") == [
        ("ann", "http://a.example/?x=1,2", ["url"])
    ]
    assert read("deny_items", "42\n43\n") == [("42",), ("43",)]


def test_columns_can_be_named_or_declared_absent():
    text = "member,film,stars,note\n1,a,4,x\n"
    named = {"user": "member", "item": "2", "rating": "Stars", "time": "none"}
    assert read("ratings", text, column=named) == [("1", "a", 4)]


REFUSED = {
    "short row": (CLEAN + "3,9\n", "file: the row has 2 columns, not 4: '3,9'"),
    "long row": (CLEAN + "3,9,4,5,1260759179\n", "has 5 columns"),
    "rating abc": (CLEAN + "3,9,abc,1260759179\n", "rating is not a number: '3,9,abc,1260759179'"),
    "rating NaN": (CLEAN + "3,9,NaN,1260759179\n", "rating is not a number"),
    "rating Inf": (CLEAN + "3,9,Inf,1260759179\n", "rating is not a number"),
    "empty id": (CLEAN + " ,9,4,1260759179\n", "the user is empty"),
    "future": (CLEAN + "3,9,4,2200-01-01\n", "more than two days in the future"),
    "day or month": (CLEAN + "3,9,4,03/04/2021\n", "--ratings-time-format"),
    "spreadsheet days": (HEADER + "3,9,4,44259\n", "--ratings-time-format spreadsheet"),
    "compact dates": (HEADER + "3,9,4,20210304\n", "--ratings-time-format %Y%m%d"),
    "open quote": (HEADER + '3,"9,4,1260759179\n' + BODY, "quote is not closed"),
    "header only": (HEADER, "has no rows"),
    "reordered header": (CLEAN + "movieId,userId,rating,timestamp\n", "another column order"),
    "unknown header": (
        "member,movieId,rating\n1,2,3\n",
        "columns are: member, movieId, rating.\nName it with --ratings-column user=member",
    ),
    "all unknown": ("who,what,stars\n1,2,3\n", "columns are: who, what, stars"),
    "unclaimed rating": ("user,item,stars\n1,2,3\n", "rating=stars, or say there is none"),
    "unclaimed time": ("user,item,rating,when\n1,2,3,4\n", "time=when"),
    "two items": ("user,book,movie\n1,2,3\n", "more than one item column"),
    "no usual layout": ("1,2,3,4,5\n", "--ratings-column user=1"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_input_names_its_cause(text, message):
    assert message in refusal(parse, "ratings", text)
