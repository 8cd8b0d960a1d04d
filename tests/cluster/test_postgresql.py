"""Reading from, and exporting to, a real PostgreSQL, which the tests start on 127.0.0.1."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.cluster.nightly import installed
from tests.cluster.processes import (
    IN_ONE_SESSION,
    SUBMIT,
    call,
    finish,
    free_port,
    kill,
    wait_for,
    wait_until_logged,
)
from tests.support import Published, column_of, fresh_environment

PASSWORD = "tr0ub4dor-and-3"
DRIVER = Path("/usr/share/java/postgresql.jar")
USERS = 3000
# The trigger slows the last steps of an export, so that a kill can be aimed at them.
SHOP = f"""
create table reviews (customer bigint, sku text, stars numeric(2, 1), written timestamptz);
insert into reviews select n, '00' || n % 9, 4.5, '2024-01-01Z' from generate_series(1, {USERS}) n;
create role site login password '{PASSWORD}';
create function linger() returns event_trigger language plpgsql
as 'begin perform pg_sleep(0.3); end';
create event trigger slow on ddl_command_end when tag in ('CREATE INDEX', 'ALTER TABLE')
execute function linger();
"""
CONFIG = """
[inputs.ratings]
format = "jdbc"
option.url = "{url}?password={password}"
option.user = "shop"
option.dbtable = "reviews"
option.driver = "org.postgresql.Driver"
column = {{ user = "customer", item = "sku", rating = "stars", time = "written" }}
[jobs.home]
command = "recommend popular"
[export]
url = "{url}"
option = {{ user = "shop", password = "${{PGPASSWORD}}", driver = "org.postgresql.Driver" }}
"""
# It takes the two tables in the opposite order to an export.
POLL = """
select (select count(*) from home_fallback), (select count(*) from home_recommendations)
\\watch 0.02
"""


@pytest.fixture(scope="module")
def port():
    installed(DRIVER)
    programs = max(installed(Path("/usr/lib/postgresql")).glob("*/bin"))
    # PostgreSQL refuses to run as root.
    owner, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        server = {"HOST": "127.0.0.1", "PORT": str(port), "DATABASE": "postgres"}
        for name, value in (server | {"USER": "shop", "PASSWORD": PASSWORD}).items():
            patch.setenv(f"PG{name}", value)
        if owner:
            shutil.chown(folder, owner)
        Path(folder, "password").write_text(PASSWORD)

        def run(program, *arguments):
            subprocess.run([programs / program, *arguments], check=True, user=owner, cwd=folder)

        run("initdb", "-N", "-D", "data", "-U", "shop", "-A", "md5", "--pwfile", "password")
        run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -k {folder}", "-w", "start")
        try:
            sql(SHOP)
            yield port
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def sql(statement):
    return call("psql", "-XAtc", statement).split()


def is_running(statement):
    return sql(f"select pid from pg_stat_activity where query like '{statement} %'")


@pytest.fixture(scope="module")
def shop(port, tmp_path_factory):
    """A folder with two runs, at k = 5 and 4, its config, and the log of making them."""
    home = tmp_path_factory.mktemp("shop")
    url = f"jdbc:postgresql://127.0.0.1:{port}/postgres"
    (config := home / "run.toml").write_text(CONFIG.format(url=url, password=PASSWORD))
    run = f"run {config} --output {home}/out --verbose"
    broken = f"{run} --ratings-option url={url}%zz?password={PASSWORD}"
    commands = [f"{run} --k 5", f"{run} --k 4", broken]
    log = call(*SUBMIT, "--jars", DRIVER, *IN_ONE_SESSION, *commands, code=3)
    assert log.count("Z exported:") == 2, log[-4000:]
    return Published(home / "out"), config, log


def test_a_table_is_read_and_the_password_is_in_no_log_or_file(shop):
    out, _, log = shop
    lists = column_of(out.rows("home/recommendations"), "user", "item")
    assert lists[1] == ["002", "003", "000", "004"]
    assert " INFO " in log
    assert "error: cannot open an input" in log
    assert PASSWORD not in log
    assert not any(PASSWORD.encode() in p.read_bytes() for p in out.path.rglob("*") if p.is_file())


def test_a_reader_sees_only_whole_tables_through_ten_exports_some_of_them_killed(
    shop, start, write
):
    out, config, _ = shop
    sql("grant select on home_recommendations, home_fallback to site")
    reader = start(
        "psql", "-XAt", "-f", write("poll.sql", POLL), env=fresh_environment(PGUSER="site")
    )
    flips = [f"rollback {out.path} --to {run} --config {config}" for run in out.runs()] * 10

    for statement in ("INSERT INTO", "CREATE INDEX", "ALTER TABLE"):
        job = start(*SUBMIT, "--jars", DRIVER, *IN_ONE_SESSION, *flips)
        wait_until_logged(job, "Z exported:", times=2)
        wait_for(lambda: is_running(statement), seconds=60, pause=0)  # noqa: B023
        kill(job)

    # The last export meets a long transaction, and must let the reader past while it waits.
    holder = start("psql", "-X", stdin=subprocess.PIPE, text=True)
    print("begin; table home_fallback;", file=holder.stdin, flush=True)
    job = start(
        "recspark", "export", out.path, "--config", config, "--spark", f"spark.jars={DRIVER}"
    )
    wait_for(lambda: is_running("LOCK TABLE") or job.poll() is not None)
    wait_until_logged(reader, "|", times=reader.log.read_text().count("|") + 10)
    holder.stdin.close()
    finish(job)

    assert reader.poll() is None, reader.log.read_text()[-1000:]
    kill(reader)
    assert set(reader.log.read_text().split()) == {f"5|{5 * USERS}", f"4|{4 * USERS}"}
    assert sql("select count(*) from home_recommendations") == [
        str(len(out.rows("home/recommendations")))
    ]
    tables = sql("select tablename from pg_tables where schemaname = 'public' order by 1")
    assert tables == ["home_fallback", "home_recommendations", "reviews"]
    indexes = sql("select indexdef from pg_indexes where tablename = 'home_recommendations'")
    assert indexes[-2:] == ['("user",', "rank)"]
