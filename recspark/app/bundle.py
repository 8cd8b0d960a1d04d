"""Packs recspark and its dependencies for executors that have only Python."""

import platform
import shlex
import sys
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

import recspark

ARCHIVE = "recspark-env.zip"
_SCRIPT = '''"""Runs any recspark command under spark-submit."""

from recspark.app.cli import script

script()
'''
# spark-submit brings its own.
_PROVIDED = ("pyspark", "py4j")


def build(folder: str) -> str:
    """Write the archive and a script, from what is installed here, and say how to submit them."""
    target = Path(folder).resolve()
    target.mkdir(parents=True, exist_ok=True)
    draft = target / f".{ARCHIVE}"
    with zipfile.ZipFile(
        draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for name, path in sorted(dict(_contents()).items()):
            archive.write(path, name)
    draft.replace(target / ARCHIVE)
    (target / "main.py").write_text(_SCRIPT)
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    submit = ["spark-submit", "--archives", f"{target / ARCHIVE}#env"]
    submit += ["--conf", "spark.executorEnv.PYTHONPATH=env", str(target / "main.py")]
    return (
        f"For executors with {python} on {platform.system()} {platform.machine()}:\n\n"
        f"{shlex.join(submit)} run CONFIG.toml"
    )


def _contents() -> Iterator[tuple[str, Path]]:
    package = Path(recspark.__file__).parent
    files = [(path.relative_to(package.parent), path) for path in package.rglob("*")]
    for distribution in _dependencies("recspark", {}).values():
        files += [(Path(file), Path(str(file.locate()))) for file in distribution.files or []]
    for name, path in files:
        if path.is_file() and not {"..", "__pycache__", "tests"} & set(name.parts):
            yield name.as_posix(), path


def _dependencies(
    name: str, found: dict[str, metadata.Distribution]
) -> dict[str, metadata.Distribution]:
    for requirement in map(Requirement, metadata.requires(name) or []):
        applies = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
        if applies and requirement.name not in (*_PROVIDED, *found):
            found[requirement.name] = metadata.distribution(requirement.name)
            _dependencies(requirement.name, found)
    return found
