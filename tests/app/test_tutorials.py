"""Runs each tutorial's commands, and compares what they print with what the page shows."""

import re
import shlex
import subprocess

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow

BLOCKS = re.compile(r"```(sh|toml|text)\n(.*?)```", re.DOTALL)


def words(text):
    """A learnt score's last digits may differ between processors."""
    return re.sub(r"\d\.\d+", "", text).replace("─", "").split()


@pytest.mark.parametrize("page", ["tutorial-tags.md", "tutorial-shop.md"])
def test_the_tutorial_prints_what_it_shows(page, cli, spark, tmp_path, monkeypatch):
    (tmp_path / "recspark").mkdir()
    (tmp_path / "recspark/sample").symlink_to(ROOT / "recspark/sample")
    monkeypatch.chdir(tmp_path)
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))

    def placed(text):
        # The JVM has a working directory of its own.
        return re.sub(r"\b(out/|\w+\.csv)", rf"{tmp_path}/\1", text)

    printed = ""
    for kind, text in BLOCKS.findall((ROOT / "docs" / page).read_text()):
        if kind == "toml":
            (tmp_path / text.split()[1]).write_text(placed(text))
        elif kind == "text":
            assert words(printed) == words(text)
        else:
            printed = ""
            for line in text.replace("\\\n", " ").splitlines():
                if line.startswith("recspark "):
                    printed += cli("", *shlex.split(placed(line))[1:]).out
                else:
                    printed += subprocess.check_output(line, shell=True, text=True)
    assert list(tmp_path.glob("out/*-db"))
