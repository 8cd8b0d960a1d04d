"""The command as a process on one machine: what it shows to others, and what its end leaves."""

import psutil

from tests.cluster.processes import call, finish, kill, wait_for, wait_until_logged
from tests.support import SAMPLE, fresh_environment

SECRET = "hunter2x"
JOB = ["recspark", "recommend", "tag-score", "--taggings", SAMPLE / "taggings.csv"]


def test_a_run_is_private_and_uses_its_own_code_and_the_users_log_level(
    start, write, out, tmp_path
):
    write("recspark/__init__.py", "raise ImportError('this is another checkout')")
    (scratch := tmp_path / "scratch").mkdir()
    job = start(
        *[*JOB, "--output", out.path, "--spark"],
        *[f"spark.hadoop.shop.token={SECRET}", "spark.log.level=INFO"],
        env=fresh_environment(TMPDIR=str(scratch)),
        cwd=tmp_path,
        umask=0o077,
    )
    wait_until_logged(job, "Z writing")
    (jvm,) = (child for child in psutil.Process(job.pid).children() if child.name() == "java")
    assert SECRET not in " ".join(jvm.cmdline())
    log = finish(job)
    assert " INFO " in log
    assert SECRET not in log
    assert "[Stage " not in log
    assert len(out.rows()) == 600
    assert not [path for path in out.path.rglob("*") if path.stat().st_mode & 0o077]
    wait_for(lambda: not any(scratch.iterdir()), seconds=30)


def test_a_run_that_is_ended_leaves_the_published_tables_whole(start, out, tmp_path):
    call(*JOB, "--k", 3, "--output", out.path)
    before = out.everything()

    (scratch := tmp_path / "scratch").mkdir()
    job = start(*JOB, "--output", out.path, env=fresh_environment(TMPDIR=str(scratch)))
    wait_until_logged(job, "Z writing")
    assert list(scratch.rglob("blockmgr-*"))
    assert {path.stat().st_mode & 0o077 for path in scratch.iterdir()} == {0}
    job.terminate()
    assert job.wait(60) == 143
    assert "Traceback" not in job.log.read_text()
    assert not list(scratch.iterdir())
    assert out.everything() == before

    job = start(*JOB, "--output", out.path)
    wait_until_logged(job, "Z publishing")
    kill(job)
    counts = (len(out.rows()), len(out.rows("fallback")))
    assert out.everything() == before or counts == (600, 10)
    assert "unfinished" in call("recspark", "runs", out.path)


def test_a_jvm_that_does_not_start_gives_its_own_reason(out):
    said = call(*JOB, "--output", out.path, "--spark", "spark.driver.memory=1m", code=5)
    assert "heap" in said
    assert "Install Java" not in said
