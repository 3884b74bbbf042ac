"""Prints a verdict's JSON for a person or a program, and gives its exit code."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rich.text import Text

from ulpgate.cli.console import MAX_ROWS, Exit, output, print_json, print_lines, printable

_STATES = {"passed": (Exit.PASSED, "bold green"), "blocked": (Exit.FAILED, "bold red")}
_NO_ANSWER = (Exit.UNDECIDED, "bold yellow")


def show(verdict: Mapping[str, Any], as_json: bool) -> Exit:
    code, style = _STATES.get(verdict["state"], _NO_ANSWER)
    if as_json:
        print_json(verdict)
        return code

    findings = sorted(verdict.get("findings", ()), key=lambda finding: not finding["blocking"])
    groups = _grouped(findings)
    for group in groups[:MAX_ROWS]:
        output.print(_lines(group[0], others=len(group) - 1), soft_wrap=True)
    if rest := sum(map(len, groups[MAX_ROWS:])):
        output.print(f"… and {rest:,} more; --json lists them all")
    if findings and findings[0]["blocking"] and (first := leads(findings[0])):
        print_lines(f"For {findings[0].get('case')}:", *(f"  {each}" for each in first))
    headline = Text.assemble((printable(verdict["state"]).upper(), style))
    if reason := verdict.get("reason"):
        headline.append(f": {printable(reason)}")
    output.print(headline, soft_wrap=True)
    print_lines(*_details(verdict))
    return code


def leads(finding: Mapping[str, Any]) -> list[str]:
    """Where its fault is and how to see it, as far as the server has said."""
    node = finding.get("node") and f"{finding['node']} ({finding['operator']})"
    known = {
        "First wrong node": node,
        "Log": finding.get("log_url") or finding.get("log"),
        "Reproducer": finding.get("bundle_url") or finding.get("bundle"),
        "Reproduce": finding.get("command"),
    }
    return [f"{label}: {value}" for label, value in known.items() if value]


def _grouped(findings: Sequence[Mapping[str, Any]]) -> list[list[Mapping[str, Any]]]:
    """Where there are too many to list, those of one operator, pattern or package go together.

    So do those of a cause that would fill the list alone, such as an import that fails.
    """
    causes = Counter(each.get("summary") for each in findings)
    groups: dict[object, list[Mapping[str, Any]]] = {}
    for number, each in enumerate(findings):
        suite, _, name = (each.get("case") or "").partition("/")
        cause = each.get("summary")
        alike = (
            suite,
            cause if causes[cause] > MAX_ROWS else name.partition(".")[0],
            each.get("target"),
            each.get("kind"),
            each["blocking"],
        )
        groups.setdefault(alike if len(findings) > MAX_ROWS else number, []).append(each)
    return list(groups.values())


def _lines(finding: Mapping[str, Any], others: int) -> Text:
    """A finding on two lines. The cause has its own, so that it can be copied whole."""
    kind, case, target, why = (
        printable(finding.get(key) or "") for key in ("kind", "case", "target", "summary")
    )
    return Text.assemble(
        (f"{kind:<10}", "bold red" if finding["blocking"] else "bold"),
        case,
        f" and {others:,} more" if others else "",
        (f" on {target}" if target else "", "dim"),
        (" (blocks)" if finding["blocking"] else "", "red"),
        f"\n{'':<10}{why}",
    )


def _details(verdict: Mapping[str, Any]) -> list[str | None]:
    commits = [f"{side} {verdict[side][:12]}" for side in ("head", "base") if verdict.get(side)]
    lines = [", ".join(commits), verdict.get("url"), *verdict.get("advice", ())]
    if rerun := verdict.get("rerun"):
        lines.append(f"A second run is wanted of: {', '.join(rerun)}")
    return lines
