import shutil
import subprocess
import sys

from tests.support import ROOT

KERNEL = "from kernels.compiled import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_the_cache_notices_an_edit_to_a_kernel_that_another_calls(write, tmp_path):
    write(
        "kernels/outer_kernels.py",
        KERNEL.format("from kernels.inner_kernels import inner", "outer", "inner()"),
    )
    shutil.copy(ROOT / "recspark/compiled.py", tmp_path / "kernels")
    for value in ("1", "22"):
        write("kernels/inner_kernels.py", KERNEL.format("", "inner", value))
        program = "from kernels.outer_kernels import outer; print(outer())"
        printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
        assert printed.strip() == value
        assert list(tmp_path.glob("kernels/__pycache__/outer*.nbc"))
