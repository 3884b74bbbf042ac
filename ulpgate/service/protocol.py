"""What a runner and the dashboard say to each other about a job."""

from typing import Annotated, Literal

from pydantic import Field

from ulpgate.config.capabilities import with_fusion_on
from ulpgate.config.sections import Capability, Suite, Target, TriageRule
from ulpgate.messages.base import Line, Message, Name
from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.located import Located
from ulpgate.messages.results import CaseResult, Fingerprint, Written
from ulpgate.planning.plans import Plan, Revision, Work

VERSION = 2
"""A site takes only runners of its own version. Raise it in a release that gives a job new keys or
new checks: an older runner would leave them out, and pass what they would fail."""
RUN_JOB = "ulpgate.run_job"
"""The runners' one Celery task. Its message holds a job's id and nothing else."""
MAX_LOG_CHUNK = 16_000


class Hello(Message):
    """A runner says that it is alive, and what it is."""

    version: int = VERSION
    queues: tuple[Name, ...]
    hardware: dict[Line, Line]
    harness: Annotated[str, Field(max_length=16)] = ""
    """The version of its suites. A base that another version ran may lack cases, or differ."""
    sandbox: bool = False
    """Whether it confines code under test."""


class JobSpec(Message):
    repository: str
    suite: str
    settings: Suite
    target: Target
    head: Revision
    base: Revision | None
    policy_sha: str
    triage: tuple[TriageRule, ...] = ()
    capabilities: tuple[Capability, ...] = ()
    purpose: Literal["test", "locate"] = "test"
    from_tip: tuple[str, ...] = ()
    run_base: bool = False
    is_base_merged: bool = False
    """Whether base is on a tracked branch, so that a runner may learn its limits from it."""
    only: tuple[str, ...] | None = None
    """The cases to run, if not all."""
    retry: tuple[str, ...] = ()
    """The cases that are flaky on main, and so get a second try."""
    request: str = ""
    """Jobs that were asked for together share this, and a failed build. A rerun has another."""

    @classmethod
    def for_work(cls, repository: str, plan: Plan, work: Work) -> "JobSpec":
        assert plan.policy
        settings, target = plan.policy.suites[work.suite], plan.policy.targets[work.target]
        return cls(
            repository=repository,
            suite=work.suite,
            settings=settings,
            target=with_fusion_on(target) if settings.traits.counts_kernels else target,
            head=plan.head,
            base=plan.base,
            policy_sha=plan.policy_sha,
            from_tip=work.from_tip,
            triage=plan.policy.triage,
            capabilities=plan.policy.capabilities,
        )


class Lease(Message):
    """A claimed job. The token is good for this job alone, while its heartbeats arrive."""

    job: int
    token: str
    seconds: float
    spec: JobSpec


class Heartbeat(Message):
    activity: Line = ""
    log: str = ""
    """What the job has printed since the last heartbeat that was answered."""
    log_number: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Rises with each new `log`, and stays the same when one is sent again."""


class ResultChunk(Message):
    """Some of a job's results. Sending one twice changes nothing."""

    side: Literal["base", "head"]
    attempt: int = 1
    fingerprint: Fingerprint
    results: tuple[CaseResult, ...] = ()
    coverage: LineCoverage | None = None
    written: Written | None = None


class Diagnosis(Message):
    """Where in its graph one case goes wrong, with a reproducer."""

    case: Name
    located: Located
    bundle: bytes
    """The reproducer's zip file, in base64."""


class JobEnding(Message):
    how: Literal["done", "failed", "released"]
    """`failed` is the runner's own fault and uses up a try. `released` does not."""
    error: Line = ""
