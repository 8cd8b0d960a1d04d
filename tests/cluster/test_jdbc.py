"""Reading from a real PostgreSQL, which the test starts on 127.0.0.1."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.cluster.processes import SPARK_BIN, call, free_port
from tests.support import ROOT, column_of

PASSWORD = "tr0ub4dor-and-3"
DRIVER = Path("/usr/share/java/postgresql.jar")
REVIEWS = """
create table reviews (customer bigint, sku text, stars numeric(2, 1), written timestamptz);
insert into reviews values (1, '007', 4.5, '2024-01-01Z'), (2, '7', 5, '2024-01-02Z');
"""


@pytest.fixture(scope="module")
def url():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not (programs and DRIVER.exists()):
        assert not os.environ.get("CI"), "CI must install PostgreSQL"
        pytest.skip("needs Debian's postgresql and libpostgresql-jdbc-java")
    # PostgreSQL refuses to run as root.
    owner, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)
        Path(folder, "password").write_text(PASSWORD)

        def run(program, *arguments):
            environment = {**os.environ, "PGPASSWORD": PASSWORD}
            subprocess.run(
                [programs / program, *arguments],
                check=True,
                user=owner,
                cwd=folder,
                env=environment,
            )

        run("initdb", "-D", "data", "-U", "shop", "-A", "scram-sha-256", "--pwfile", "password")
        run(
            "pg_ctl",
            "-D",
            "data",
            "-l",
            "log",
            "-o",
            f"-h 127.0.0.1 -p {port} -k {folder}",
            "-w",
            "start",
        )
        try:
            run("psql", "-h", "127.0.0.1", "-p", str(port), "-U", "shop", "postgres", "-c", REVIEWS)
            yield f"jdbc:postgresql://127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def submit(out, *options, code=0):
    return call(
        SPARK_BIN / "spark-submit",
        "--master",
        "local[2]",
        "--jars",
        DRIVER,
        "--driver-class-path",
        DRIVER,
        "--conf",
        "spark.ui.enabled=false",
        ROOT / "jobs/recommend.py",
        "popular",
        "--verbose",
        "--ratings-format",
        "jdbc",
        "--ratings-option",
        "user=shop",
        *options,
        "--ratings-column",
        "user=customer",
        "item=sku",
        "rating=stars",
        "time=written",
        "--output",
        out.path,
        code=code,
        SHOP_PASSWORD=PASSWORD,
    )


@pytest.mark.parametrize("in_url", [False, True])
def test_a_table_is_read_and_the_password_is_in_no_log_or_manifest(in_url, url, out):
    secret = (
        [f"url={url}?password={PASSWORD}"]
        if in_url
        else [f"url={url}", "password=${SHOP_PASSWORD}"]
    )
    log = submit(out, "dbtable=reviews", *secret)
    assert column_of(out.rows(), "user", "item") == {1: ["7"], 2: ["007"]}
    assert " INFO " in log
    assert PASSWORD not in log
    assert not any(PASSWORD.encode() in p.read_bytes() for p in out.path.rglob("*") if p.is_file())


def test_a_failure_does_not_quote_the_password(url, out):
    log = submit(out, "dbtable=reviews", f"url={url}%zz?password={PASSWORD}", code=3)
    assert "error: cannot open an input" in log
    assert PASSWORD not in log
