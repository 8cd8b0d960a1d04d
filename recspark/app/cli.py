"""The `recspark` command."""

import argparse
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import recspark
from recspark.app import bundle, demo
from recspark.app.arguments import ArgumentParser, add_inputs, add_settings, values_of, with_flags
from recspark.app.config import (
    COMMANDS,
    RUN_SETTINGS,
    UNNAMED,
    Runtime,
    export_of,
    make_plan,
    merged,
    read_config,
    runtime_of,
)
from recspark.app.runner import run
from recspark.app.site_settings import as_spark_reads
from recspark.app.upkeep import export_folder, roll_back
from recspark.errors import Interface, RecsparkError, spelt
from recspark.files import ArrowFiles
from recspark.inputs import INPUTS
from recspark.publish.browse import Browser, list_runs
from recspark.publish.export.options import Export
from recspark.publish.folder import Folder
from recspark.report import terminal
from recspark.report.show import show

Typed = dict[str, Any]
_GROUPS = {
    "recommend": "Recommend items to users.",
    "suggest-tags": "Suggest tags for (user, item) pairs.",
}
# As a shell reports a process that a signal ended.
_SIGNALLED = 128


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which then unwinds and cleans up as Ctrl-C does."""


def script(*command: str) -> None:
    """Run a command as a job script. Some platforms take any SystemExit for a failure."""
    if code := main([*command, *sys.argv[1:]]):
        raise SystemExit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    interface = Interface.FLAGS
    try:
        namespace, strangers = _parser().parse_known_args(arguments)
        interface = Interface.CONFIG if getattr(namespace, "config", None) else Interface.FLAGS
        if strangers:
            namespace.parser.refuse(strangers)
        with _ended_by_sigterm():
            namespace.action(vars(namespace))
    except (RecsparkError, OSError) as error:
        problems = error.args if isinstance(error, RecsparkError) else [str(error)]
        for problem in problems:
            said = terminal.printable(spelt(problem, interface), keep_lines=True)
            print(f"error: {said}", file=sys.stderr)
        return getattr(error, "exit_code", 1)
    except KeyboardInterrupt as stop:
        return _SIGNALLED + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    return 0


@contextmanager
def _ended_by_sigterm() -> Iterator[None]:
    def terminate(*_: object) -> None:
        raise _Terminated

    # Only the main thread may handle signals.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)


def _parser() -> argparse.ArgumentParser:
    parser = ArgumentParser(prog="recspark", description=recspark.__doc__)
    parser.add_argument("--version", action="version", version=f"recspark {recspark.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        under: Any, name: str, doc: str, action: Callable[[Typed], object], **known: Any
    ) -> Any:
        command = under.add_parser(name, help=doc, description=doc)
        command.set_defaults(action=action, parser=command, **known)
        return command

    command = add(
        commands, "demo", "Run the jobs on a small invented sample, and show the results.", _demo
    )
    command.add_argument("--output", help="keep the results in this folder")

    groups = {
        name: commands.add_parser(name, help=doc).add_subparsers(required=True, metavar="MODEL")
        for name, doc in _GROUPS.items()
    }
    for words, model in COMMANDS.items():
        group, _, name = words.rpartition(" ")
        command = add(
            groups.get(group, commands), name, str(model.__doc__).splitlines()[0], _job, words=words
        )
        command.usage = f"recspark {words} INPUTS --output OUT [options]"
        add_inputs(command, model().inputs())
        add_settings(command, "model", model)
        add_settings(command, "run", *RUN_SETTINGS)

    command = add(commands, "run", "Run every job of a config, as one run.", _run)
    command.usage = "recspark run CONFIG.toml [options]"
    command.add_argument("config", metavar="CONFIG.toml")
    command.add_argument(
        "--set", action="append", metavar="KEY=VALUE", help="override a key: jobs.main.k=20"
    )
    add_inputs(command, INPUTS)
    add_settings(command, "run", *RUN_SETTINGS)

    def add_for_folder(name: str, doc: str, action: Callable[[Typed], object]) -> Any:
        command = add(commands, name, doc, action)
        command.add_argument("output", metavar="OUT", help="a published folder")
        return command

    command = add_for_folder("show", "Print a user's, item's or tag's results.", _show)
    for subject in ("user", "item", "tag"):
        command.add_argument(f"--{subject}", help=f"the {subject} to show")
    command = add_for_folder("path", "Print where a current table is.", _path)
    command.add_argument("table", nargs="?", default="recommendations")
    add_for_folder("runs", "List the runs in a folder.", _runs)
    command = add_for_folder(
        "rollback", "Undo the last publish, or make a stored run current.", _rollback
    )
    command.add_argument("--to", metavar="RUN", help="the run to make current")
    command.add_argument("--config", metavar="CONFIG.toml", help="then make this config's export")
    add_settings(command, "run", Runtime)
    command = add_for_folder(
        "export", "Copy the current tables into a database or a catalog.", _export
    )
    command.add_argument("--config", metavar="CONFIG.toml", help="start from this config's export")
    add_settings(command, "export", Export)
    add_settings(command, "run", Runtime)

    command = add(
        commands,
        "bundle",
        "Pack what spark-submit needs for executors that have only Python.",
        _bundle,
    )
    command.add_argument("folder", metavar="DIR")
    return parser


def _job(typed: Typed) -> None:
    job = {"command": typed["words"], **values_of(COMMANDS[typed["words"]], typed)}
    run(make_plan(with_flags({"jobs": {UNNAMED: job}}, typed)))


def _run(typed: Typed) -> None:
    run(make_plan(with_flags(read_config(typed["config"]), typed)))


def _demo(typed: Typed) -> None:
    demo.run_demo(typed["output"])


def _show(typed: Typed) -> None:
    show(Browser(as_spark_reads(typed["output"])), typed["user"], typed["item"], typed["tag"])


def _path(typed: Typed) -> None:
    folder = Folder(ArrowFiles(), as_spark_reads(typed["output"]))
    print(folder.path(folder.location(typed["table"])))


def _runs(typed: Typed) -> None:
    terminal.print_runs(list_runs(as_spark_reads(typed["output"])))


def _rollback(typed: Typed) -> None:
    config = _upkeep_config(typed)
    roll_back(typed["output"], typed["to"], runtime_of(config), export_of(config))


def _export(typed: Typed) -> None:
    config = merged({"export": {}}, _upkeep_config(typed))
    export = export_of(merged(config, {"export": values_of(Export, typed)}))
    assert export is not None
    export_folder(typed["output"], runtime_of(config), export)


def _upkeep_config(typed: Typed) -> dict[str, Any]:
    config = read_config(typed["config"]) if typed["config"] else {}
    return merged(config, values_of(Runtime, typed))


def _bundle(typed: Typed) -> None:
    print(bundle.build(typed["folder"]))
