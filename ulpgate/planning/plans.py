"""Works out from a repository what a change requires, before any of it runs."""

from collections.abc import Iterator

from ulpgate.config import policy, ulpgate_toml
from ulpgate.config.policy import PolicyChange
from ulpgate.config.sections import FILE_NAME, Config, Environment, Schedule, Suite
from ulpgate.errors import InputError
from ulpgate.messages.base import Line, Message, digest
from ulpgate.messages.results import Cause, Party
from ulpgate.planning import adapter_imports, model_files, shared_installs, triggers
from ulpgate.planning.git import Repository
from ulpgate.planning.model_files import Commits
from ulpgate.planning.triggers import Occasion

DEFAULT_TARGET = "default"
"""The target of an upload that names none."""
NOT_BACKFILLED = "left out of the backfill"


class Revision(Message):
    sha: str
    environment: Environment


class Work(Message):
    """One suite on one target."""

    suite: str
    target: str
    recipe: str
    """Equal for two runs whose results may be compared: the same cases, inputs and limits."""
    not_required: Line = ""
    """Why a filter or trigger left it out, if one did."""
    from_tip: tuple[str, ...] = ()
    """The models of which both sides are to run the target branch's copy."""

    @property
    def is_upload(self) -> bool:
        """Whether the project's own CI runs it. ulpgate then knows no recipe for it."""
        return not self.recipe


class Plan(Message):
    head: Revision
    base: Revision | None
    policy_sha: str
    policy: Config | None = None
    policy_from_head: bool = False
    """The target branch has no usable ulpgate.toml yet."""
    is_policy_saved: bool = False
    """The policy is the one in the project's settings."""
    sandbox_forks: bool = False
    """Whether the target branch or the default one asks for that. Head has no say in it."""
    added: tuple[str, ...] = ()
    """The suites that head brings, and that the target branch does not ask for."""
    deferred: tuple[PolicyChange, ...] = ()
    problem: Cause | None = None
    """What is wrong with ulpgate.toml."""
    work: tuple[Work, ...] = ()
    untested: tuple[Line, ...] = ()
    """Each way in which the suites would miss what this change does, and what to do about it."""

    @property
    def problems(self) -> list[Cause]:
        untested = (
            Cause(line=line, signature=digest(line), untested=True) for line in self.untested
        )
        return [*filter(None, [self.problem]), *untested]

    def changed_lines(self, repository: Repository) -> dict[str, set[int]] | None:
        return repository.changed_lines(self.base.sha, self.head.sha) if self.base else None

    def tests_repository(self, work: Work) -> bool:
        """Whether anything that a commit holds can alter this work's results."""
        if not self.policy or work.is_upload or self.head.environment.is_set:
            return True
        suite = self.policy.suites[work.suite]
        has_files = any(model.path for model in model_files.models_of(suite))
        has_adapter = self.policy.targets[work.target].runs_own_code
        return suite.traits.is_reported or has_files or has_adapter


def plan(
    repository: Repository,
    head: str,
    base: str | None,
    policy_sha: str,
    occasion: Occasion,
    saved_policy: Config | None = None,
) -> Plan:
    """Plan head against base. `saved_policy` applies until the target branch has ulpgate.toml."""
    committed = last_usable(repository, policy_sha)
    merged = committed or saved_policy
    before, _ = _config_at(repository, base) if base else (None, "")
    proposed, fault = _config_at(repository, head)
    inherited = bool(base and repository.blob(base, FILE_NAME) == repository.blob(head, FILE_NAME))

    config, deferred = proposed, tuple[PolicyChange, ...]()
    if merged and proposed:
        config = policy.in_force(merged, before, proposed)
        deferred = policy.deferred(config, before, proposed)
    elif merged:
        config = merged
        if before and not fault:
            deferred = (PolicyChange(key=FILE_NAME, before=policy.WHOLE, after=None),)

    if merged and base:
        deferred += tuple(_deferred_files(repository, merged, head, base, policy_sha))

    problem = None
    if fault and not (merged and inherited):
        party = Party.REFERENCE if inherited else Party.SETUP
        problem = Cause(line=fault, signature=digest(fault), party=party)

    added = config.suites.keys() - (merged.suites if merged else ()) if config else ()
    if config and occasion.night:
        config = policy.exploring(config, occasion.night)
    fallback = merged or config or Config()
    environment = (proposed or fallback).environment
    # A commit with no file of its own is built as the target branch says today.
    borrowed = None if proposed and (before or not base) else fallback.environment
    commits = Commits(repository, head, base, policy_sha)
    work = _work(commits, config, before, occasion, borrowed) if config else ()
    return Plan(
        head=_revision(head, environment, config),
        base=_revision(base, (before or fallback).environment, config) if base else None,
        policy_sha=policy_sha,
        policy=config,
        policy_from_head=bool(config and not merged),
        is_policy_saved=bool(merged and not committed),
        sandbox_forks=bool(merged and merged.sandbox_forks),
        added=tuple(sorted(added)),
        deferred=deferred,
        problem=problem,
        work=tuple(work),
        untested=tuple(_untested(commits, before or Config(), environment))
        if base and occasion.is_change
        else (),
    )


def _revision(sha: str, environment: Environment, config: Config | None) -> Revision:
    """Commits share no set-up if a suite's command installs the checkout into it."""
    commands = (getattr(suite, "command", "") for suite in (config or Config()).suites.values())
    if any(map(shared_installs.installs_the_checkout, commands)):
        environment = environment.model_copy(update={"key": ()})
    return Revision(sha=sha, environment=environment)


def _untested(commits: Commits, before: Config, after: Environment) -> Iterator[str]:
    was = before.environment
    if after.is_set and commits.base and commits.base != commits.head:
        changed = commits.repository.changed_files(commits.base, commits.head)
        yield from shared_installs.problems(after, changed)
    adapters = {target.runtime for target in before.targets.values() if ":" in target.runtime}
    for runtime in sorted(adapters):
        yield from adapter_imports.problems(commits, runtime)
    if (was.is_set and not after.is_set) or (was.has_python and not after.has_python):
        yield "it drops [environment], so ulpgate's own Python would be tested; put that back"
    models = (model for suite in before.suites.values() for model in model_files.models_of(suite))
    for path in sorted({model.place for model in models if model.place}):
        if commits.is_changed_and_gone(path):
            yield f"it changes {path}, which the target branch no longer has; merge that branch in"


def awaited_uploads(config: Config | None) -> tuple[Work, ...]:
    """The work of a policy that comes with no repository, and so with no triggers."""
    suites = config.suites.items() if config else ()
    return tuple(work for name, suite in suites for work in _uploads(name, suite))


def _uploads(name: str, suite: Suite, left_out: str = "") -> Iterator[Work]:
    for target in suite.targets or (DEFAULT_TARGET,):
        yield Work(suite=name, target=target, recipe="", not_required=left_out)


def _deferred_files(
    repository: Repository, merged: Config, head: str, base: str, policy_sha: str
) -> Iterator[PolicyChange]:
    for path in model_files.of_policy(repository, policy_sha, merged):
        before, after, used = (repository.identity(sha, path) for sha in (base, head, policy_sha))
        if used and before != after != used:
            yield PolicyChange(key=path, before=used[:7], after=after and after[:7])


def last_usable(repository: Repository, tip: str) -> Config | None:
    """The branch's newest valid ulpgate.toml. Else a typo would let a pull request set policy."""
    config, fault = _config_at(repository, tip)
    earlier = repository.revisions_of(FILE_NAME, tip) if fault else []
    return config or next(filter(None, (_config_at(repository, sha)[0] for sha in earlier)), None)


def _config_at(repository: Repository, sha: str) -> tuple[Config | None, str]:
    content = repository.read(sha, FILE_NAME)
    try:
        return (None if content is None else ulpgate_toml.parse(content)), ""
    except InputError as error:
        return None, str(error)


def _work(
    commits: Commits,
    config: Config,
    before: Config | None,
    occasion: Occasion,
    borrowed: Environment | None,
) -> Iterator[Work]:
    repository, head, base = commits.repository, commits.head, commits.base
    is_change = occasion.is_change
    changed = repository.changed_files(base, head) if base and is_change else None
    is_built = config.environment.is_set or bool(before and before.environment.is_set)
    for name, suite in config.suites.items():
        # git carries a change to wherever the target branch has since moved its files.
        earlier = before.suites[name].paths if before and name in before.suites else ()
        left_out = triggers.left_out(suite, occasion, changed, earlier)
        if occasion.only_suites:
            left_out = "" if name in occasion.only_suites else left_out or NOT_BACKFILLED
        if suite.traits.is_uploaded:
            yield from _uploads(name, suite, left_out)
            continue
        models = model_files.models_of(suite)
        from_tip = tuple(m.path for m in models if m.path and commits.is_outdated(m))
        shared = [
            from_tip,
            suite.model_dump(mode="json", exclude=set(Schedule.model_fields)),
            [row.model_dump(mode="json") for row in (*config.triage, *config.capabilities)],
            [commits.deciding_files(model, is_built) for model in models]
            + [[commits.policy_copy(path)] for path in model_files.pattern_files(suite)],
            # Paired timings are comparable only within one pair of commits.
            [base, head] if suite.traits.is_paired and is_change else None,
            borrowed.model_dump(mode="json") if borrowed and borrowed.is_set else None,
        ]
        for target in suite.targets or config.targets:
            recipe = digest([shared, config.targets[target].model_dump(mode="json")])
            yield Work(
                suite=name, target=target, recipe=recipe, not_required=left_out, from_tip=from_tip
            )
