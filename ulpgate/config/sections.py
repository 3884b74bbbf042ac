"""What a repository may write in ulpgate.toml."""

import re
from typing import Annotated, Any, Literal, Self

import re2
from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ulpgate.config.command_line import COMMAND_LINE, CommandLine
from ulpgate.config.fields import Identifier, RepositoryPath, Section
from ulpgate.config.models import DecodeModel, Model, ModelSource, QualityModel, Shape, Tolerance
from ulpgate.messages.results import Category
from ulpgate.messages.suite_kinds import OfAKind

FILE_NAME = "ulpgate.toml"


def _regex(pattern: str) -> str:
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error:
        raise ValueError("not a regular expression of RE2, which has no look-around") from None
    return pattern


def _variables(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"{name!r} must be letters, digits and '_', with no digit first")
        if name.startswith("ULPGATE_"):
            raise ValueError(f"{name} is ulpgate's to set")
        if "\0" in value:
            raise ValueError(f"{name} holds a NUL character")
    return variables


Percent = Annotated[float, Field(ge=0, le=100)]
DType = Literal["f32", "f16", "bf16", "fp8"]


class Environment(Section):
    """How a commit is made ready to test. Each commit brings its own."""

    setup: str = ""
    """A shell command that fills $ULPGATE_ENV. Without one, ulpgate's own Python is used."""
    key: tuple[RepositoryPath, ...] = ()
    """The set-up is reused while these files, and the command, are unchanged."""
    build: str = ""
    """A shell command, run once for each commit on a runner."""
    exec: tuple[str, ...] = ()
    """A prefix for every command, to enter a container."""
    python: str = ""
    """The Python that runs the code under test. The default is the one in $ULPGATE_ENV."""
    timeout: PositiveFloat = 3600
    """Seconds for the set-up, and again for the build."""

    @property
    def has_python(self) -> bool:
        """Whether it may give a Python other than ulpgate's own."""
        return bool(self.setup or self.exec or self.python)

    @property
    def is_set(self) -> bool:
        return self.has_python or bool(self.build)


class Target(Section):
    """A queue of runners, and the runtime that is tested there."""

    queue: Identifier | None = None
    """The default is the target's name."""
    provider: str = "cpu"
    """An ONNX Runtime provider, such as `cuda` or `webgpu`."""
    runtime: str = "onnxruntime"
    """`onnxruntime`, `openvino`, `migraphx`, `command`, or your adapter as `module:function`."""
    options: dict[str, str | int | float | bool | list[JsonValue] | dict[str, JsonValue]] = Field(
        {}, validate_default=True
    )
    """Passed to the provider or the adapter."""
    env: Annotated[dict[str, str], AfterValidator(_variables)] = {}
    """Variables for the runtime and for command suites, but not for the set-up or the build."""
    threads: PositiveInt = 1
    """How many CPU threads, and pinned cores, a timed inference gets."""
    accumulator: Literal["fp32", "fp16"] | None = None
    """What fp16 products are summed in. Measured when left out."""
    tf32: bool | None = None
    """Whether fp32 products are really TF32. Measured when left out."""

    @field_validator("options")
    @classmethod
    def _suit_the_runtime(cls, options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        runtime = info.data.get("runtime")
        if runtime == COMMAND_LINE:
            CommandLine.model_validate(options)
        # TOML reads an unquoted `session.x` as a table, which a provider may silently ignore.
        nested = [key for key, value in options.items() if isinstance(value, list | dict)]
        if nested and runtime == "onnxruntime":
            raise ValueError(
                f"ONNX Runtime takes no list or table, as {nested[0]} is; quote a key with a dot"
            )
        return options

    @property
    def runs_own_code(self) -> bool:
        """Whether its runtime is the repository's adapter or commands."""
        return ":" in self.runtime or self.runtime == COMMAND_LINE


class Schedule(Section, OfAKind):
    """Where and when a suite runs, and whether it counts. None of this changes a result."""

    targets: tuple[Identifier, ...] = ()
    """The default is every target."""
    advisory: bool = False
    """Show its findings, but never hold a merge."""
    paths: tuple[str, ...] = ()
    """Run only when a changed file matches one of these globs."""
    drafts: bool = True
    """Whether it runs on draft pull requests."""
    label: str = ""
    """Run only on pull requests with this label."""
    nightly: bool = False
    """Run only in the nightly run of the default branch."""
    after: tuple[Identifier, ...] = ()
    """Wait until these suites have passed."""


class ModelSuite(Schedule):
    models: tuple[ModelSource, ...]
    timeout: PositiveFloat = 600
    """Seconds for one case."""

    @field_validator("models")
    @classmethod
    def _distinct(cls, models: tuple[ModelSource, ...]) -> tuple[ModelSource, ...]:
        names = [model.name for model in models]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two models are called {twice!r}; give one a `name`")
        return models


class InspectingSuite(ModelSuite):
    """It also looks at each file's interface, size and fp16 ranges."""

    max_growth: Annotated[float, Field(ge=1)] | None = None
    """How many times as large as on base a model's files may be."""


class AccuracySuite(InspectingSuite):
    kind: Literal["accuracy"] = "accuracy"
    models: tuple[Model, ...] = Field(min_length=1)
    tolerance: Tolerance = Tolerance()
    shapes: tuple[Shape, ...] = ()
    """The sizes of seeded inputs. The default sweeps the free dimensions."""


class QualitySuite(InspectingSuite):
    kind: Literal["quality"] = "quality"
    models: tuple[QualityModel, ...] = Field(min_length=1)


class TimedSuite(ModelSuite):
    """Base and head are timed side by side."""

    seconds: PositiveFloat = 20
    """How long one case may be sampled. It stops sooner when the answer is clear."""
    min_effect: Annotated[float, Field(gt=0, le=100)] = 2
    """The smallest loss of speed, in percent, that is worth blocking a merge."""


class PerformanceSuite(TimedSuite):
    kind: Literal["performance"] = "performance"
    models: tuple[Model, ...] = Field(min_length=1)
    batch: tuple[PositiveInt, ...] = Field((1,), min_length=1)
    sequence: tuple[PositiveInt, ...] = Field((128,), min_length=1)


class DecodeSuite(TimedSuite):
    kind: Literal["decode"] = "decode"
    models: tuple[DecodeModel, ...] = Field(min_length=1)
    prompt: Annotated[int, Field(ge=2)] = 32
    """How many tokens are prefilled before the steps are checked."""
    steps: Annotated[int, Field(ge=2, le=256)] = 16
    contexts: tuple[Annotated[int, Field(ge=2)], ...] = (32, 256)
    """The lengths of prompt at which speed is measured. With none, it is not."""


class VerifySuite(Schedule):
    kind: Literal["verify"] = "verify"
    dtypes: tuple[DType, ...] = Field(("f32", "f16", "bf16"), min_length=1)
    patterns: tuple[str, ...] = Field(("*",), min_length=1)
    """Globs over the patterns' names."""
    timeout: PositiveFloat = 120
    """Seconds for one case."""


class SmallGraphSuite(Schedule):
    cases: tuple[str, ...] = Field(("*",), min_length=1)
    """Globs over the cases' names. One with no dot matches whole operators and patterns."""
    timeout: PositiveFloat = 30
    """Seconds for one case."""


class ConformanceSuite(SmallGraphSuite):
    kind: Literal["conformance"] = "conformance"


class GeneratedSuite(SmallGraphSuite):
    kind: Literal["generated"] = "generated"
    seed: NonNegativeInt = 0
    explore: NonNegativeInt | None = None
    """Run this seed instead, and report only the kinds of failure that `seed` does not show."""
    pattern_files: tuple[RepositoryPath, ...] = ()
    """Files of more patterns, in ONNX's text syntax."""


class ReportedSuite(Schedule):
    """A suite whose results are read from the files that another program writes."""

    min_effect: Annotated[float, Field(gt=0, le=100)] = 2
    """The smallest loss in a gated metric, in percent, that is a finding."""
    slower: Literal["confirm", "wait", "once"] = "confirm"
    """One slow timing is a `suspect` (confirm), holds the verdict (wait), or blocks (once)."""
    threshold: Annotated[float, Field(gt=0)] | None = None
    """Judge benchmarks by this fixed percentage, and not by their history."""


class CommandSuite(ReportedSuite):
    kind: Literal["command"] = "command"
    command: str = Field(min_length=1)
    results: RepositoryPath | None = None
    """A glob of the files that the command writes. The default is to read what it prints."""
    format: str | None = None
    """The files' format, where it is not detected."""
    timeout: PositiveFloat = 3600


class UploadSuite(ReportedSuite):
    """A suite that your own CI runs and uploads."""

    kind: Literal["upload"] = "upload"


Suite = Annotated[
    AccuracySuite
    | QualitySuite
    | DecodeSuite
    | VerifySuite
    | GeneratedSuite
    | ConformanceSuite
    | PerformanceSuite
    | CommandSuite
    | UploadSuite,
    Field(discriminator="kind"),
]


class Coverage(Section):
    target: Percent | Literal["base"] | None = None
    """The least project coverage, in percent, or `base` for whatever base has."""
    patch: Percent | None = None
    """The least coverage of the changed lines, in percent."""
    threshold: Percent = 0
    """By how many points either may fall short."""


class TriageRule(Section):
    """A line of a log that this project knows. These rules come before ulpgate's own."""

    pattern: Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_regex)]
    """A regular expression in RE2's syntax, searched for in each line."""
    category: Category | Literal["ignore"]


class Capability(Section):
    """A row of the capability table. The first row that matches decides."""

    architecture: str
    """A glob, such as `gfx11*` or `sm_90`."""
    dtypes: tuple[DType, ...]
    feature: Literal["run", "reduce_fusion"]
    supported: bool
    runtime: str = "*"
    """A glob over the target's `runtime`."""
    patterns: str = "*"
    """A glob over the verify suite's patterns."""
    reason: str = ""


class Config(Section):
    environment: Environment = Environment()
    targets: dict[Identifier, Target] = Field({"cpu": Target()}, min_length=1)
    suites: dict[Identifier, Suite] = {}
    coverage: Coverage = Coverage()
    triage: tuple[TriageRule, ...] = ()
    capabilities: tuple[Capability, ...] = ()
    deadline: Annotated[float, Field(gt=0, le=366 * 86400)] = 6 * 3600
    """Seconds after which work that nobody has started or uploaded makes a verdict `undecided`."""
    nightly: Annotated[str, Field(pattern=r"^([01]\d|2[0-3]):[0-5]\d$")] | None = None
    """When, as `HH:MM` in UTC, every suite runs on the default branch."""
    sandbox_forks: bool = False
    """Whether a fork's code runs only on runners that were started with `--sandbox`."""

    @field_validator("suites", mode="before")
    @classmethod
    def _infer_kinds(cls, suites: Any) -> Any:
        if not isinstance(suites, dict):
            return suites
        return {
            name: {"kind": "command" if "command" in suite else name, **suite}
            if isinstance(suite, dict)
            else suite
            for name, suite in suites.items()
        }

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name, suite in self.suites.items():
            if not suite.traits.is_uploaded and (
                unknown := set(suite.targets) - self.targets.keys()
            ):
                raise ValueError(f"suites.{name}.targets: there is no [targets.{min(unknown)}]")
            self._check_order([name])
        return self

    def _check_order(self, chain: list[str]) -> None:
        for earlier in self.suites[chain[-1]].after:
            if earlier not in self.suites:
                raise ValueError(f"suites.{chain[-1]}.after: there is no [suites.{earlier}]")
            if earlier in chain:
                raise ValueError(f"suites.{chain[-1]}.after: {earlier!r} would wait for itself")
            self._check_order([*chain, earlier])
