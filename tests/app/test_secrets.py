"""Only values that are known to be harmless are written or printed."""

import pytest

from recspark.app.secrets import shown

SECRET = "hunter2x"
SPELLINGS = {
    "password": SECRET,
    "conn": f"db://me:{SECRET}/x@h",
    "token_in_front": f"db://{SECRET}@h",
    "odbc": f"Uid=a;Pwd = {SECRET};",
    "header": f"Authorization: Bearer {SECRET}",
    "url": f"jdbc:none://h/shop?password={SECRET}&ssl=true",
}


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("url", f"jdbc:none://h:1/shop?password={SECRET}", "jdbc:none://h:1/shop***"),
        ("url", f"jdbc:none:thin:me/{SECRET}@h", "jdbc:none:***"),
        ("url", f"jdbc:none://me:{SECRET}@h/shop", "jdbc:none:***"),
        ("path", f"none://key:{SECRET}/x@bucket/in", "none://***@bucket/in"),
        ("path", f"none://h/in?sig={SECRET}", "none://h/in***"),
        ("path", "abfss://box@account/in/part-?.csv", "abfss://box@account/in/part-?.csv"),
        ("dbtable", "shop.reviews", "shop.reviews"),
        ("dbtable", f"(select decrypt(x, '{SECRET}') from t) t", "***"),
    ],
)
def test_what_is_kept_of_a_value(name, value, kept):
    assert shown(name, value) == kept


def test_no_option_of_a_source_reaches_the_folder(cli, write, out):
    write("r.jsonl", '{"user": "1", "item": "a"}\n{"user": "2", "item": "b"}\n')
    options = [f"{name}={value}" for name, value in SPELLINGS.items()]
    said = cli("recommend popular --ratings @r.jsonl --output @out --ratings-option", *options)
    assert set(out.manifest()["inputs"]["ratings"]["option"]) == set(SPELLINGS)
    files = [path.read_bytes() for path in out.path.rglob("*") if path.is_file()]
    assert SECRET.encode() not in b"".join([*files, said.err.encode()])


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (f"--ratings r.csv --ratings-option password {SECRET}", 2),
        (f"--ratings r.csv --password={SECRET}", 2),
        (f"--ratings r.csv {SECRET}", 2),
        (f"--verbose --ratings-format jdbc --ratings-option dbtable=t url={SPELLINGS['url']}", 3),
    ],
)
def test_a_mistake_on_the_command_line_does_not_print_the_password(options, code, cli):
    said = cli(f"recommend popular --output @out {options}", code=code)
    assert SECRET not in said.out + said.err


@pytest.mark.parametrize(
    "mistake",
    [
        f'inputs.ratings.option = "password={SECRET}"',
        f'inputs.ratings.option = {{ password = "{SECRET}", init = ["a"] }}',
        f'inputs.ratings.option.password = ["{SECRET}"]',
        f"inputs.ratings.option.password = {SECRET}",
        f'spark = "{SECRET}"',
        f'export.url = "postgres://me:{SECRET}@h"',
    ],
)
def test_a_mistake_in_a_config_does_not_print_the_password(mistake, cli, write):
    write("run.toml", f'{mistake}\njobs.a.command = "recommend popular"')
    assert SECRET not in cli("run @run.toml --output @out --ratings-format jdbc", code=2).err
