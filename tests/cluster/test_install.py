"""The package works away from its checkout."""

import sys
import sysconfig

from tests.cluster.processes import call
from tests.support import ROOT


def test_the_demo_runs_when_installed_from_git(tmp_path):
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    call(*pip, "install", "--no-deps", f"git+{ROOT.as_uri()}", PYTHONPATH="")
    # Borrow the dependencies, which are large; a .pth file does not bring the checkout along.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    away = {"cwd": tmp_path, "PYTHONPATH": ""}
    assert str(packages) in call(python, "-c", "import recspark; print(recspark.__file__)", **away)
    assert "Recommended to u01" in call(tmp_path / "env/bin/recspark", "demo", **away)
