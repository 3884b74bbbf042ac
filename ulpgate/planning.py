"""Works out from a repository what a change requires, before any of it runs."""

from collections.abc import Iterator

from ulpgate import config_file, model_files, policy, triggers
from ulpgate.catalogue import known_model
from ulpgate.config import FILE_NAME, Config, Environment, ModelSuite, Schedule, Suite
from ulpgate.errors import InputError
from ulpgate.git import Repository
from ulpgate.message import Line, Message, digest
from ulpgate.policy import PolicyChange
from ulpgate.schema import Cause, Party
from ulpgate.triggers import Occasion

DEFAULT_TARGET = "default"
"""The target of an upload that names none."""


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


class Plan(Message):
    head: Revision
    base: Revision | None
    policy_sha: str
    policy: Config | None = None
    policy_from_head: bool = False
    """The target branch has no usable ulpgate.toml yet."""
    added: tuple[str, ...] = ()
    """The suites that head brings, and that the target branch does not ask for."""
    deferred: tuple[PolicyChange, ...] = ()
    problem: Cause | None = None
    """What is wrong with ulpgate.toml."""
    work: tuple[Work, ...] = ()
    drops_environment: bool = False
    """Head has no set-up, where base had one."""

    @property
    def problems(self) -> list[Cause]:
        dropped = Cause(
            line="this change drops [environment], so ulpgate's own Python would be tested",
            signature="no environment",
            party=Party.SETUP,
            untested=True,
        )
        return [*filter(None, [self.problem]), *[dropped] * self.drops_environment]

    def changed_lines(self, repository: Repository) -> dict[str, set[int]] | None:
        return repository.changed_lines(self.base.sha, self.head.sha) if self.base else None

    def tests_repository(self, work: Work) -> bool:
        """Whether anything that a commit holds can alter this work's results."""
        if not (self.policy and work.recipe) or self.head.environment.is_set:
            return True
        suite = self.policy.suites[work.suite]
        has_files = isinstance(suite, ModelSuite) and any(model.path for model in suite.models)
        has_adapter = ":" in self.policy.targets[work.target].runtime
        return suite.kind == "command" or has_files or has_adapter


def plan(
    repository: Repository,
    head: str,
    base: str | None,
    policy_sha: str,
    occasion: Occasion,
    saved_policy: Config | None = None,
) -> Plan:
    """`saved_policy`, from the project's settings, holds until the target branch has a file."""
    trusted = _last_usable(repository, policy_sha) or saved_policy
    before, _ = _config_at(repository, base) if base else (None, "")
    proposed, fault = _config_at(repository, head)
    inherited = bool(base and repository.blob(base, FILE_NAME) == repository.blob(head, FILE_NAME))

    config, deferred = proposed, tuple[PolicyChange, ...]()
    if trusted and proposed:
        config = policy.in_force(trusted, before, proposed)
        deferred = policy.deferred(config, before, proposed)
    elif trusted:
        config = trusted
        if before and not fault:
            deferred = (PolicyChange(key=FILE_NAME, before=policy.WHOLE, after=None),)

    if trusted and base:
        deferred += tuple(_deferred_files(repository, trusted, head, base, policy_sha))

    problem = None
    if fault and not (trusted and inherited):
        party = Party.REFERENCE if inherited else Party.SETUP
        problem = Cause(line=fault, signature=digest(fault), party=party)

    fallback = trusted or config or Config()
    added = config.suites.keys() - (trusted.suites if trusted else ()) if config else ()
    environment = (proposed or fallback).environment
    # A commit with no file of its own is built as the target branch says today.
    borrowed = None if proposed and (before or not base) else fallback.environment
    work = _work(repository, config, head, base, policy_sha, occasion, borrowed) if config else ()
    return Plan(
        head=Revision(sha=head, environment=environment),
        base=Revision(sha=base, environment=(before or fallback).environment) if base else None,
        policy_sha=policy_sha,
        policy=config,
        policy_from_head=bool(config and not trusted),
        added=tuple(sorted(added)),
        deferred=deferred,
        problem=problem,
        work=tuple(work),
        drops_environment=bool(
            occasion.is_change and before and _drops(before.environment, environment)
        ),
    )


def _drops(before: Environment, after: Environment) -> bool:
    return (before.is_set and not after.is_set) or (before.has_python and not after.has_python)


def awaited_uploads(config: Config | None) -> tuple[Work, ...]:
    """The work of a policy that comes with no repository, and so with no triggers."""
    suites = config.suites.items() if config else ()
    return tuple(work for name, suite in suites for work in _uploads(name, suite))


def _uploads(name: str, suite: Suite, left_out: str = "") -> Iterator[Work]:
    for target in suite.targets or (DEFAULT_TARGET,):
        yield Work(suite=name, target=target, recipe="", not_required=left_out)


def policy_files(repository: Repository, sha: str, config: Config | None) -> list[str]:
    """The files that count as they are on the target branch: inputs, references, their weights."""
    suites = config.suites.values() if config else ()
    models = [model for suite in suites if isinstance(suite, ModelSuite) for model in suite.models]
    references = (model.reference for model in models if model.reference)
    files = {file for path in references for file in model_files.of_model(repository, sha, path)}
    return sorted(files | {model.inputs for model in models if model.inputs})


def _deferred_files(
    repository: Repository, trusted: Config, head: str, base: str, policy_sha: str
) -> Iterator[PolicyChange]:
    for path in policy_files(repository, policy_sha, trusted):
        before, after, used = (repository.identity(sha, path) for sha in (base, head, policy_sha))
        if used and before != after != used:
            yield PolicyChange(key=path, before=used[:7], after=after and after[:7])


def _last_usable(repository: Repository, tip: str) -> Config | None:
    """A typo on the target branch must not hand the policy to whoever opens a pull request."""
    config, fault = _config_at(repository, tip)
    earlier = repository.revisions_of(FILE_NAME, tip) if fault else []
    return config or next(filter(None, (_config_at(repository, sha)[0] for sha in earlier)), None)


def _config_at(repository: Repository, sha: str) -> tuple[Config | None, str]:
    content = repository.read(sha, FILE_NAME)
    try:
        return (None if content is None else config_file.parse(content)), ""
    except InputError as error:
        return None, str(error)


def _work(
    repository: Repository,
    config: Config,
    head: str,
    base: str | None,
    policy_sha: str,
    occasion: Occasion,
    borrowed: Environment | None,
) -> Iterator[Work]:
    is_change = occasion.is_change
    changed = repository.changed_files(base, head) if base and is_change else None
    for name, suite in config.suites.items():
        left_out = triggers.left_out(suite, occasion, changed)
        if suite.kind == "upload":
            yield from _uploads(name, suite, left_out)
            continue
        shared = [
            suite.model_dump(mode="json", exclude=set(Schedule.model_fields)),
            [row.model_dump(mode="json") for row in (*config.triage, *config.capabilities)],
            list(_deciding_files(repository, suite, head, base, policy_sha)),
            # A paired timing says nothing about another pair.
            [base, head] if suite.kind == "performance" and is_change else None,
            borrowed.model_dump(mode="json") if borrowed and borrowed.is_set else None,
        ]
        for target in suite.targets or config.targets:
            recipe = digest([shared, config.targets[target].model_dump(mode="json")])
            yield Work(suite=name, target=target, recipe=recipe, not_required=left_out)


def _deciding_files(
    repository: Repository, suite: Suite, head: str, base: str | None, policy_sha: str
) -> Iterator[str | None]:
    """The identities of the references and inputs, from the commits that a worker takes them."""

    def source(path: str, sha: str | None) -> str:
        return sha if sha and repository.identity(sha, path) else head

    def of_model(path: str, wanted: str | None) -> list[str | None]:
        sha = source(path, wanted)
        return [repository.identity(sha, f) for f in model_files.of_model(repository, sha, path)]

    for model in suite.models if isinstance(suite, ModelSuite) else ():
        if model.path is None:
            yield known_model(model.name).checkpoint.revision
            continue
        yield from of_model(model.reference or model.path, policy_sha if model.reference else base)
        # The target branch's copy says which precision is meant, and stands in if base has none.
        yield from of_model(model.path, policy_sha)
        if model.inputs:
            yield repository.identity(source(model.inputs, policy_sha), model.inputs)
