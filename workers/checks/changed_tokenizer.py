"""Fails a change whose own tokenizer would feed its model other tokens than the suite did."""

from collections.abc import Iterable

from ulpgate import wording
from ulpgate.config.models import HubFile
from ulpgate.errors import InputError
from ulpgate.judge.to_locate import OTHER_TOKENS
from ulpgate.messages.results import CaseResult
from workers.checks.scoring import with_cause, with_fault
from workers.checks.sources import Source
from workers.host.workspace import Workspace
from workers.models.text import read_tokenizer


def with_own_tokenizer(
    result: CaseResult,
    source: Source,
    named: str | HubFile | None,
    workspace: Workspace,
    texts: Iterable[str],
) -> CaseResult:
    """Every side is fed by the target branch's tokenizer, but a change ships its own."""
    own, used = source.changed_tokenizer(named, workspace), source.tokenizer(named)
    if not (own and used):
        return result
    try:
        tokenizers = [read_tokenizer(file) for file in (own, used)]
    except InputError as error:
        return source.blamed(error, workspace, result.case)
    changed = sum(
        len({tuple(it.encode(text, padding=None).ids) for it in tokenizers}) > 1 for text in texts
    )
    if not changed:
        return result
    name = str(own.relative_to(workspace.root))
    line = f"{name} now gives other tokens for {wording.count(changed, 'text')}"
    failed = with_fault(result, line, [name])
    return failed if result.cause else with_cause(failed, signature=OTHER_TOKENS)
