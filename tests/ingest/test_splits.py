import pytest

from recspark.ingest.columns import ColumnMatcher
from recspark.ingest.listing import InputFile
from recspark.ingest.options import Input
from recspark.ingest.splits import Split, cut
from recspark.ingest.text_reader import TextReader
from tests.ingest.reading import FILE

READER = TextReader(ColumnMatcher("taggings", {}), Input(path="file"))
LAYOUT = READER.layout(FILE, b"user,item,tag")
TAGS = ["a", "日本語", "long" * 9, "é", "last"]


def read(splits):
    return [raw for s in splits for raw in READER.read(s.file, s.blocks(), s.layout, s.start)]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_wherever_a_file_is_cut_each_line_is_read_once(line_break, write, monkeypatch):
    path = write("in.csv", line_break.join(["user,item,tag", *(f"1,2,{tag}" for tag in TAGS)]))
    file = InputFile(path.as_uri(), path.stat().st_size, 0, True, {})
    monkeypatch.setattr("recspark.ingest.splits._SEARCH_BYTES", 5)
    monkeypatch.setattr("recspark.ingest.text_reader.SMALL_FILE_BYTES", 14)
    for size in range(1, 100):
        monkeypatch.setattr("recspark.ingest.splits.BATCH_BYTES", size)
        streamed = [read([Split(file)])] if 14 < size < 20 else []
        for pieces in (read(cut(file, LAYOUT, 2)), *streamed):
            assert [tag for raw in pieces for tag in raw.table["tag"].to_pylist()] == TAGS
            assert not any(
                raw.rejects or raw.summary.fatal or raw.summary.skipped for raw in pieces
            )


def test_a_file_that_an_executor_lacks_is_named(tmp_path):
    file = InputFile((tmp_path / "gone.csv").as_uri(), 9, 0, True, {})
    assert "executors share" in min(read([Split(file, LAYOUT, 0, 9)])[0].summary.fatal)
