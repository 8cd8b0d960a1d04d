import pytest

from recspark.ingest.columns import ColumnMatcher
from recspark.ingest.delimited import Parser
from recspark.ingest.layout import find_layout
from recspark.ingest.options import Input
from recspark.ingest.splits import Split, cut

LAYOUT = find_layout("file", "user,item,tag", ColumnMatcher("taggings"), Input(path="file"))
PARSER = Parser("taggings", LAYOUT, "utf-8", joins_lines=False)


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_wherever_a_file_is_cut_each_line_is_read_once(line_break, write, monkeypatch):
    tags = ["a", "日本語", "long" * 9, "é", "last"]
    path = write("in.csv", line_break.join(["user,item,tag", *(f"1,2,{tag}" for tag in tags)]))
    monkeypatch.setattr("recspark.ingest.splits._SEARCH_BYTES", 5)
    for size in range(1, 100):
        monkeypatch.setattr("recspark.ingest.splits.BATCH_BYTES", size)
        pieces = [split.read() for split in cut(PARSER, str(path), path.stat().st_size, 2)]
        assert [tag for raw in pieces for tag in raw.table.column(2).to_pylist()] == tags
        assert not any(raw.broken or raw.fatal for raw in pieces)


def test_a_file_that_an_executor_lacks_is_named(tmp_path):
    assert "executors share" in Split(PARSER, str(tmp_path / "gone.csv"), 0, 9).read().fatal
