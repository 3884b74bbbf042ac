"""`ulpgate triage`: the one line of cause in a log."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from ulpgate import triage as analysis
from ulpgate.cli.console import AsJson, output, print_json
from ulpgate.config import sections, ulpgate_toml
from ulpgate.errors import InputError
from ulpgate.messages.results import Cause


def triage(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="A log file, or - for standard input.")
    ],
    exit_code: Annotated[
        int | None, typer.Option(metavar="N", help="The exit code of the process that wrote it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the one line of cause in a log, with the rules of ./ulpgate.toml if there is one."""
    rules = _project_rules()
    try:
        with sys.stdin.buffer if str(log) == "-" else log.open("rb") as stream:
            cause = analysis.triage(stream, exit_code, rules=rules)
    except OSError as error:
        raise InputError(f"cannot read {log}: {error.strerror}") from None
    if as_json:
        print_json({"cause": cause.line, **cause.model_dump(exclude={"line", "party"})})
    else:
        _show(cause)


def _project_rules() -> tuple[sections.TriageRule, ...]:
    file = Path(sections.FILE_NAME)
    return ulpgate_toml.parse(file.read_bytes()).triage if file.is_file() else ()


def _show(cause: Cause) -> None:
    rows = {
        "category": cause.category,
        "cause": cause.line or "no line of the log says what went wrong",
        "line": cause.line_number,
        "note": cause.note,
        "signature": cause.signature,
    }
    for name, value in rows.items():
        if value:
            output.print(Text.assemble((f"{name:<11}", "dim"), str(value)), soft_wrap=True)
