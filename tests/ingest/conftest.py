import pyarrow as pa
import pytest
from pyarrow import parquet


@pytest.fixture
def write_parquet(tmp_path):
    def write_file(name, **columns):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pa.table(columns), path)
        return path

    return write_file


@pytest.fixture
def remote(spark, tmp_path):
    """The test's folder on a file system that only Hadoop can open."""
    spark.conf.set(
        f"fs.viewfs.mounttable.{tmp_path.name.replace('_', '')}.link./data", tmp_path.as_uri()
    )
    return f"viewfs://{tmp_path.name.replace('_', '')}/data"
