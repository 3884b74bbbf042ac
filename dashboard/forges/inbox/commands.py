"""Runs `/ulpgate …` commands in comments, and the re-run button, for people with write access."""

import re
from collections.abc import Callable

from django.db import transaction
from django.db.models import Q

from dashboard.forges.clients.forge import Forge
from dashboard.forges.clients.transport import RefusedError
from dashboard.forges.events import Commented, RerunPressed
from dashboard.forges.inbox import pulls
from dashboard.forges.markdown import code, prose
from dashboard.forges.outbox import posts
from dashboard.gate import actions, verdicts
from dashboard.gate.actions import Actor
from dashboard.jobs import trials
from dashboard.projects.models import Pull
from ulpgate.errors import InputError
from ulpgate.messages.verdict import Finding

USAGE = (
    "The commands are `/ulpgate rerun [SUITE]`, `/ulpgate waive CASE [30d] REASON` "
    "and `/ulpgate approve SHA`."
)
_WAIVER = re.compile(
    r"""(?: (["`]) (?P<quoted>.+?) \1 :? | (?P<bare>\S+?) :? ) (?: \s+ (?P<days>[0-9]{1,6})d )?
    (?: \s+ (?P<reason>.*) )?""",
    re.VERBOSE,
)


class UsageError(InputError):
    pass


def run_comment(forge: Forge, comment: Commented, mark_done: Callable[[], None]) -> None:
    """Run a comment's command. On InputError or RefusedError, reply with why and raise it again."""
    project = forge.connection.project
    pull = project.pulls.filter(number=comment.number)
    try:
        if not forge.may_write(comment.author):
            raise InputError("only people with write access can give commands")
        pulls.refresh(forge, comment.number)
        with transaction.atomic():
            project.lock()
            _run(pull.first(), comment)
            mark_done()  # In the same transaction, so that a crash cannot make it run twice.
    except (InputError, RefusedError) as error:
        why = (
            "the forge would not let ulpgate check it" if isinstance(error, RefusedError) else error
        )
        if known := pull.first():
            text = f"Not done, {code(comment.author.login)}: {prose(f'{why}.')}"
            posts.reply(known, f"{text} {USAGE}" if isinstance(error, UsageError) else text)
        raise


def rerun_commit(forge: Forge, press: RerunPressed) -> None:
    project = forge.connection.project
    if not forge.may_write(press.author):
        raise InputError(f"{press.author.login} has no write access")
    with transaction.atomic():
        project.lock()
        waiting = project.trials.filter(head__sha=press.head, active=True, kind__in=posts.POSTED)
        if not waiting:
            raise InputError("nothing waits for this commit")
        for trial in waiting:
            if trial.pull:
                actions.rerun(trial.pull, Actor(press.author.login))
            else:
                trials.rerun(trial)
                action = f"ran {trial.head.short} again in the merge queue"
                project.audit.create(actor=press.author.login, action=action)
        posts.resend_statuses(project, Q(commit__sha=press.head))


def _run(pull: Pull | None, comment: Commented) -> None:
    verb, rest = [*comment.command.split(maxsplit=2)[1:], "", ""][:2]
    if verb.lower() not in _VERBS:
        raise UsageError("there is no such command")
    if pull is None or not pull.is_open:
        raise InputError("this pull request is not open")
    _VERBS[verb.lower()](pull, comment, rest)


def _rerun(pull: Pull, comment: Commented, suite: str) -> None:
    actions.rerun(pull, Actor(comment.author.login), suite.strip("`") or None)


def _approve(pull: Pull, comment: Commented, sha: str) -> None:
    actions.approve(pull, Actor(comment.author.login), sha.strip("`"))


def _waive(pull: Pull, comment: Commented, rest: str) -> None:
    words = _WAIVER.fullmatch(rest)
    if not words or not words["reason"]:
        raise UsageError("name a case, a suite or all, and give a reason")
    name, trial = words["quoted"] or words["bare"], verdicts.of_pull(pull)
    holding = _named(actions.holding(pull), name)
    waits = [] if holding else _wait_named(pull, name)
    chosen = []
    if trial and trial.pk == comment.seen:
        chosen = _named(actions.holding(pull, comment.seen_serial), name) or waits
    if (holding or waits) and not chosen:
        raise InputError(f"the findings of {pull.head.short} came after your comment")
    days = int(words["days"] or actions.DEFAULT_DAYS)
    actions.waive(pull, Actor(comment.author.login), chosen, words["reason"], days)


def _wait_named(pull: Pull, name: str) -> list[Finding]:
    """One wait, by its own name: `all` must not pass a change that is half tested."""
    waits = [w for w in actions.waits(pull) if name in (w.suite, f"{w.suite}@{w.target}")]
    if len(waits) > 1:
        raise InputError(f"name one target, as in {waits[0].suite}@{waits[0].target}")
    return waits


def _named(findings: list[Finding], name: str) -> list[Finding]:
    exact = [each for each in findings if name in (each.case, each.suite)]
    return exact or (findings if name == "all" else [])


_VERBS: dict[str, Callable[[Pull, Commented, str], None]] = {
    "rerun": _rerun,
    "waive": _waive,
    "approve": _approve,
}
