"""`released/` was published by commit 6d3c886: a run in CSV at k = 1, then one in Parquet at 2."""

import json
import shutil
from pathlib import Path

from recspark import read_table


def test_a_folder_of_the_first_release_opens_rolls_back_and_takes_a_new_run(night, cli, out, spark):
    shutil.copytree(Path(__file__).with_name("released"), out.path)
    first, second = out.runs()
    assert "Film 0" in cli("show @out --user 2").out
    assert "current" in cli("runs @out").out
    assert read_table(spark, out.path).count() == 56
    cli("export @out --format parquet --database from_released")
    assert spark.table("from_released.recommendations").count() == 56

    cli("rollback @out")
    assert cli("path @out").out.strip().endswith(f"{first}/recommendations")
    assert read_table(spark, out.path).count() == 28
    assert "Film 0" in cli("show @out --user 2").out

    said = night(10, code=4).err
    assert "has 10 rows, against 28" in said
    assert "is older than" in said

    # That release took an as_of in the future, and then called every later run a backfill.
    frozen = out.manifest() | {"as_of": "2972-01-01T00:00:00.000Z", "as_of_given": True}
    (out.path / "runs" / first / "manifest.json").write_text(json.dumps(frozen))
    night(28, "--k 3 --as-of 2024-02-01")
    assert len(out.rows()) == 84
    assert out.manifest()["tables"]["recommendations"]["health"]["changed_share"] == 1
    cli(f"rollback @out --to {second}")
    assert len(out.rows()) == 56
