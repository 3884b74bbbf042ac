"""`ulpgate inspect`: what an upload of some files would store."""

from collections import Counter
from typing import Any

from rich.text import Text

from ulpgate.cli import files as arguments
from ulpgate.cli.console import AsJson, cell, output, print_json, print_table, printable
from ulpgate.importers import ParsedUpload, read
from ulpgate.messages.results import CaseResult, Metric, Outcome
from ulpgate.wording import quantity

_STYLES = {Outcome.PASSED: "green", Outcome.SKIPPED: "yellow"}


def inspect(
    files: arguments.Files,
    format: arguments.FormatName = None,
    exit_code: arguments.ExitCode = None,
    better: arguments.Direction = None,
    as_json: AsJson = False,
) -> None:
    """Show what an upload of these files would store. Nothing is sent."""
    upload = read(arguments.load(files), format=format, exit_code=exit_code, better=better)
    if as_json:
        print_json(_as_json(upload))
    else:
        _show(upload)


def _as_json(upload: ParsedUpload) -> dict[str, Any]:
    def dump(result: CaseResult) -> dict[str, Any]:
        return result.model_dump(mode="json", include={"case", "outcome", "metrics", "cause"})

    coverage = upload.coverage
    return {
        "format": upload.format,
        "results": [dump(result) for result in upload.results],
        "earlier": [dump(result) for result in upload.earlier],
        "coverage": coverage
        and {"files": len(coverage.files), "lines": coverage.lines, "covered": coverage.covered},
        "notes": upload.notes,
    }


def _show(upload: ParsedUpload) -> None:
    results = sorted(upload.results, key=lambda result: not result.outcome.is_failure)
    print_table(("outcome", "case", "detail"), results, _row)
    counts = Counter(result.outcome for result in results)
    totals = [f"{count} {outcome}" for outcome, count in counts.items()]
    if coverage := upload.coverage:
        share = coverage.covered / coverage.lines
        totals.append(f"{coverage.covered} of {coverage.lines} lines covered ({share:.2%})")
    output.print(f"{upload.format}: {', '.join(totals)}", soft_wrap=True)
    for note in upload.notes:
        output.print(f"note: {printable(note)}", style="yellow", soft_wrap=True)


def _row(result: CaseResult) -> list[Text]:
    shown = [metric for metric in result.metrics if metric.gated] or result.metrics[:1]
    detail = result.cause.summary if result.cause else ", ".join(map(_figure, shown))
    outcome = Text(result.outcome, _STYLES.get(result.outcome, "red"))
    return [outcome, cell(result.case), cell(detail)]


def _figure(metric: Metric) -> str:
    direction = f" ({metric.better} is better)" if metric.gated and metric.better else ""
    return f"{metric.name} {quantity(metric.value, metric.unit)}{direction}"
