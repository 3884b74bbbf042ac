"""The `ulpgate` command. A subcommand's module is imported only when it is asked for."""

import gc
import io
import sys
from importlib import import_module, metadata
from types import ModuleType
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ulpgate import variables
from ulpgate.cli.console import Exit, progress
from ulpgate.errors import InputError, UlpgateError

# name: (where its function or Typer app is, its line in --help)
COMMANDS = {
    "demo": ("dashboard.cli.demo:demo", "Take sample pull requests through the whole system."),
    "init": ("ulpgate.cli.init:init", "Write a starter ulpgate.toml."),
    "run": ("workers.cli.run:run", "Judge this checkout against its base, with no server."),
    "compare": ("workers.cli.compare:compare", "Check the accuracy of one ONNX file."),
    "generate": ("workers.cli.generate:generate", "Write the generated suite's graphs as files."),
    "repair": ("workers.cli.repair:repair", "Keep in fp32 the nodes that fp16 makes wrong."),
    "fit": ("workers.cli.fit:fit", "Estimate whether a model fits in memory."),
    "triage": ("ulpgate.cli.triage:triage", "Find the one line of cause in a log."),
    "inspect": ("ulpgate.cli.inspect:inspect", "Show what an upload of a file would store."),
    "upload": ("ulpgate.cli.upload:upload", "Send result files from your own CI."),
    "gate": ("ulpgate.cli.gate:gate", "Ask for a verdict, and exit with it."),
    "show": ("ulpgate.cli.show:app", "Read what a site knows of a project."),
    "control": ("ulpgate.cli.control:app", "Run, backfill, cancel, withdraw and retire."),
    "serve": ("dashboard.cli.serve:serve", "Run the site and its background work."),
    "worker": ("workers.cli.worker:worker", "Run jobs on this machine."),
    "project": ("dashboard.cli.project:app", "Register and administer projects."),
    "runner": ("dashboard.cli.runner:app", "Register and revoke runners."),
    "backup": ("dashboard.cli.backup:backup", "Copy the site's data into a folder."),
    "restore": ("dashboard.cli.backup:restore", "Fill a new site from a backup."),
    "user": ("dashboard.cli.user:app", "Make accounts, and give them roles."),
}


class LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _bare_flags(self, ctx)
        super().format_help(ctx, formatter)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if name in COMMANDS:
            _bare_flags(command := _load(name), ctx)
        return name, command, rest


def _bare_flags(command: Any, ctx: Any) -> None:
    """Remove the `<bool>` that Typer's help writes after a flag, as if it took a value."""
    for parameter in command.get_params(ctx):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _bare_flags(inner, ctx)


def _load(name: str) -> Any:
    module, _, attribute = COMMANDS[name][0].partition(":")
    found = getattr(_imported(module), attribute)
    if isinstance(found, typer.Typer):
        return typer.main.get_group(found)
    holder = typer.Typer(add_completion=False)
    holder.command(name)(found)
    return typer.main.get_command(holder)


def _imported(module: str) -> ModuleType:
    """Import a command's module quickly, by skipping start-up work that ulpgate does not need."""
    variables.PYDANTIC_DISABLE_PLUGINS.set_default("1")  # It would search every package.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # httpx's own command
    gc.disable()  # What an import makes is never garbage.
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ulpgate {metadata.version('ulpgate')}")
        raise typer.Exit


app = typer.Typer(cls=LazyGroup, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def ulpgate(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A merge gate for inference runtimes, compilers and ONNX models.

    Exit codes: 0 passed or done, 1 blocked or failed, 2 bad usage or input, 3 undecided or pending.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every CI's output is UTF-8.
    try:
        app(prog_name="ulpgate")
    except UlpgateError as error:
        progress.print(f"error: {error}", style="red")
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.UNDECIDED)
