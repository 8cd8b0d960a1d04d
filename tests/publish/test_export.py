"""Exports to Spark's catalog, and over JDBC to the Derby that ships with Spark."""

import uuid

import pytest

from recspark.frames import is_connect
from recspark.publish.export import jdbc


@pytest.fixture
def derby(spark, tmp_path):
    if is_connect(spark):
        pytest.skip("an export over JDBC is refused under Spark Connect")
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    return f"jdbc:derby:memory:{uuid.uuid4().hex};create=true"


def test_a_database_follows_a_rollback_and_keeps_its_rows_when_an_export_fails(
    derby, publish, lists, cli, spark, write, monkeypatch
):
    def exported():
        table = '"my ""shop"""."a;b recommendations"'
        return spark.read.jdbc(derby, table).collect()

    publish({"recommendations": lists(2)})
    publish({"recommendations": lists(3)})
    write("x.toml", f"""export = {{ url = "{derby}", database = 'my "shop"', prefix = "a;b " }}""")
    assert "(6 rows)" in cli("export @out --config @x.toml").err
    assert {row.because for row in exported()} == {'["jazz"]'}

    def lost(*_):
        raise OSError("the connection was lost")

    with monkeypatch.context() as patch:
        # By now the old table has been dropped, in the transaction.
        patch.setattr(jdbc.Database, "rename", lost)
        said = cli("rollback @out --config @x.toml", code=6).err
    assert "are published, but the export failed" in said
    assert len(exported()) == 6

    cli("export @out --config @x.toml")
    assert len(exported()) == 4
    assert spark.read.jdbc(derby, "SYS.SYSTABLES").where("TABLETYPE = 'T'").count() == 1


def test_a_table_that_no_export_made_is_left_alone(derby, publish, lists, cli, spark):
    publish({"recommendations": lists(2)})
    spark.range(1).write.jdbc(derby, '"recommendations"')
    spark.sql("CREATE DATABASE theirs")
    spark.range(1).write.saveAsTable("theirs.recommendations")
    for target in (f"--url {derby}", "--format parquet --database theirs"):
        assert "left alone" in cli(f"export @out {target}", code=6).err
    assert spark.read.jdbc(derby, '"recommendations"').columns == ["id"]
    assert spark.table("theirs.recommendations").columns == ["id"]


def test_a_config_exports_after_it_publishes_and_only_then(cli, write, spark, out):
    write("r.csv", "user,item\n" + "".join(f"{n},{n}\n" for n in range(5)))
    write(
        "run.toml",
        """
        k = 2
        jobs.home.command = "recommend popular"
        export = { format = "orc", database = "site" }
        """,
    )
    run = "run @run.toml --ratings @r.csv --output @out"
    cli(run)
    write("r.csv", "user,item\n1,1\n2,2\n")
    cli(run, code=4)
    assert spark.table("site.home_recommendations").count() == 10

    cli(f"rollback @out --to {out.runs()[1]} --config @run.toml")
    assert spark.table("site.home_recommendations").count() == 2
    assert all(path.endswith(".orc") for path in spark.table("site.home_fallback").inputFiles())
    names = {row.tableName for row in spark.sql("SHOW TABLES IN site").collect()}
    assert names == {"home_recommendations", "home_fallback"}
    assert "exported tables have not moved" in cli("rollback @out").err


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("", "give either"),
        ("--format parquet", "--database"),
        ("--url postgres://127.0.0.1/shop", "must be like jdbc:"),
        ("--url jdbc:none:x --option password=${RECSPARK_UNSET}", "RECSPARK_UNSET is not set"),
    ],
)
def test_a_mistaken_export_is_refused(options, problem, cli):
    assert problem in cli(f"export @out {options}", code=2).err
