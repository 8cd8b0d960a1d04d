"""The package works away from its checkout."""

import sys
import sysconfig

import pytest

from tests.cluster.processes import SPARK_BIN, call
from tests.support import ROOT, SAMPLE


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_from(source, tmp_path):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    call(sys.executable, "-m", "venv", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    call(python, "-m", "pip", "install", "--no-deps", package)
    # Borrow the dependencies, which are large; a .pth file does not bring the checkout along.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in call(
        python, "-c", "import recspark; print(recspark.__file__)", cwd=tmp_path
    )
    assert "Recommended to u01" in call(tmp_path / "env/bin/recspark", "demo", cwd=tmp_path)


def test_a_job_script_runs_under_spark_submit(out):
    call(
        SPARK_BIN / "spark-submit",
        "--master",
        "local[1]",
        "--conf",
        "spark.ui.enabled=false",
        ROOT / "jobs/recommend.py",
        "tag-score",
        "--taggings",
        SAMPLE / "taggings.csv",
        "--output",
        out.path,
    )
    assert len(out.rows()) == 600
