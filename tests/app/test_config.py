import ast
import re
import shlex
import subprocess
import sys

import pytest

from recspark.app import cli as command_line
from recspark.app.config import COMMANDS, make_plan, read_config
from tests.support import ROOT, SAMPLE, Published, fresh_environment

MISTAKES = """
outptu = "out"
k = 0
[inputs.ratings]
path = "r.csv"
encoding = "klingon"
column.usr = "member"
[jobs.a]
command = "recommend genre"
min_ratng = 4
rank_by = "votes"
[jobs.b]
command = "recommend hybird"
"""


def without_java(*arguments):
    environment = fresh_environment(PATH="", JAVA_HOME="")
    command = [sys.executable, "-m", "recspark", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_all_of_a_configs_mistakes_are_reported_together_with_no_jvm(write):
    result = without_java("run", write("bad.toml", MISTAKES))
    assert result.returncode == 2
    for expected in [
        "outptu. Did you mean output?",
        "k must be at least 1",
        "encoding klingon is unknown",
        "usr. Did you mean user?",
        "jobs.a: unknown key min_ratng. Did you mean min_rating?",
        "rank_by must be one of likes, mean",
        "needs [inputs.items]",
        "Did you mean recommend hybrid?",
    ]:
        assert expected in result.stderr


def test_without_java_the_message_says_what_to_install():
    result = without_java("demo")
    assert result.returncode == 5
    assert "Install Java 17" in result.stderr


@pytest.mark.parametrize("command", ["", "run", *COMMANDS])
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        command_line.main([*command.split(), "--help"])
    assert f"usage: recspark {command}" in capsys.readouterr().out


def test_a_misspelt_flag_gets_a_suggestion(capsys):
    assert command_line.main(["recommend", "tag-score", "--expand-bellow", "3"]) == 2
    assert "Did you mean --expand-below?" in capsys.readouterr().err


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.toml")), ids=lambda path: path.name)
def test_the_example_configs_are_valid(path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "x")
    assert make_plan(read_config(str(path))).jobs


def test_every_command_in_the_docs_parses(monkeypatch):
    for action in (
        "run",
        "roll_back",
        "export_folder",
        "_demo",
        "_show",
        "_path",
        "_runs",
        "_bundle",
    ):
        monkeypatch.setattr(command_line, action, lambda *_: None)
    monkeypatch.setenv("SHOP_PASSWORD", "x")
    monkeypatch.chdir(ROOT)
    # The tutorials' commands are run in full by a test of their own.
    pages = [page for page in ROOT.glob("docs/*.md") if not page.name.startswith("tutorial")]
    text = "\n".join(page.read_text() for page in [ROOT / "README.md", *pages])
    commands = re.findall(r"^recspark (.*)", text.replace("\\\n", " "), re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        assert command_line.main(shlex.split(command, comments=True)) == 0, command


def test_a_job_in_a_config_gives_what_its_command_gives(cli, out, write, tmp_path):
    write(
        "run.toml",
        f"""
        k = 3
        inputs.taggings = "nowhere"
        inputs.ratings = "{SAMPLE}/ratings.csv"
        inputs.items = "{SAMPLE}/films.csv"
        jobs.tags = {{ command = "recommend tag-score", damp_items = true }}
        jobs.genres = {{ command = "recommend genre", k = 2 }}
        """,
    )
    taggings = f"--taggings {SAMPLE}/taggings.csv"
    cli(f"run @run.toml {taggings} --output @out --set jobs.tags.damp_items=false --k 4")
    assert set(out.latest()["tables"]) == {
        "tags/recommendations",
        "genres/recommendations",
        "genres/profiles",
        "genres/fallback",
        "tags/fallback",
        "genres/genre_lists",
        "titles",
    }
    assert max(row["rank"] for row in out.rows("genres/recommendations")) == 2
    cli(
        f"recommend tag-score {taggings} --items {SAMPLE}/films.csv --output @alone "
        "--no-damp-items --k 4"
    )
    assert Published(tmp_path / "alone").rows() == out.rows("tags/recommendations")


@pytest.mark.slow
def test_the_demo_shows_each_kind_of_result_and_show_needs_no_jvm(cli, out):
    shown = cli("demo --output @out").out
    for expected in [
        "invented",
        "Top tags of u01",
        "Top genres of u01: Sci-Fi",
        "Recommended to u01 (hybrid)",
        "Recommended to u01 (graph)",
        "Recommended to u01 (content)",
        "Recommended to newcomer",
        "Tags suggested to u01",
        "Similar to Voyage to Kepler",
        "Tags near heist",
        "Recommended to c01 (buy-again)",
        "Tomato sauce",
    ]:
        assert expected in shown
    assert "con artists" in without_java("show", out.path, "--tag", "HEIST").stdout
    assert "Recommended to" in cli("show @out").out
    assert "nothing for user nobody" in cli("show @out --user nobody", code=3).err


LAYERS = [
    {"__main__", "api"},
    {"app"},
    {"publish", "report", "evaluation"},
    {"models"},
    {"features"},
    {"ranking", "ingest"},
    {"distributed", "files"},
    {"schema", "inputs", "settings", "compiled", "frames"},
    {"arrays", "errors"},
]


def test_imports_run_one_way():
    depth = {name: level for level, names in enumerate(LAYERS) for name in names}
    for path in set((ROOT / "recspark").rglob("*.py")) - {ROOT / "recspark/__init__.py"}:
        own = path.relative_to(ROOT / "recspark").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                package, _, inner = node.module.partition(".")
                other = inner.partition(".")[0]
                assert package != "recspark" or other == own or depth[other] > depth[own], path
                assert own != "ranking" or (package != "pyspark" and other != "distributed"), path
