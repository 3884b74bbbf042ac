"""The detail behind a worker's result, from which the case page is drawn."""

from collections.abc import Sequence
from enum import StrEnum

from pydantic import FiniteFloat

from ulpgate.messages.base import Line, Message


class Problem(StrEnum):
    """What fails an output whatever its error."""

    ABSENT = "absent"
    SHAPE = "shape"
    NAN = "nan"
    INFINITY = "infinity"
    FINITE = "finite"  # where the reference is not


class Element(Message):
    index: tuple[int, ...]
    expected: float
    actual: float


class Histogram(Message):
    """Absolute errors by half-decade: `counts[i]` lie in [10^(i/2), 10^((i+1)/2)) times `start`."""

    exact: int = 0
    """How many elements have no error at all."""
    start: float = 1.0
    counts: tuple[int, ...] = ()


class ErrorMap(Message):
    """RMS error by region, with the last axis as columns and the other axes as rows."""

    rows_per_cell: int = 1
    columns_per_cell: int = 1
    cells: tuple[tuple[float | None, ...], ...] = ()
    """None where nothing was compared, as in padding."""


class StepError(Message):
    """Of a decoder's logits at one step."""

    rms_error: float | None
    """None for a NaN or an infinity."""
    passed: bool


class Generated(Message):
    """What a decoder writes when it chooses its own tokens. It is shown, and never judged."""

    prompt: Line
    text: Line


class OutputDiff(Message):
    """How one output differs from its reference."""

    name: Line
    inputs: Line = ""
    """Which set of inputs it is of, where a case has several that are judged apart."""
    shape: tuple[int, ...]
    """Several batches count as one tensor, one after another on the first axis."""
    rule: Line
    """The limit in words, such as `RMS error ≤ 2 × fp16 rounding error`."""
    passed: bool
    problem: Line = ""
    """What failed the output whatever its error: absent, another shape, a new NaN."""
    problem_kind: Problem | None = None
    budget_used: float = 0.0
    """The error over the limit, on the finite elements. More than 1 fails."""
    drift_floor: float = 0.5
    """The `budget_used` under which growth since base is only rounding, and not drift."""
    compared: int = 0
    rms_error: float = 0.0
    max_error: float = 0.0
    rounding_error: float | None = None
    """The RMS error that rounding alone gives the reference, where it was simulated."""
    cosine: float | None = None
    top1: float | None = None
    nans: int = 0
    infinities: int = 0
    reference_nans: int = 0
    reference_infinities: int = 0
    wrong_elements: int = 0
    """How many are over an elementwise limit."""
    wrong_special_values: int = 0
    """At how many places one side has a NaN or an infinity that the other lacks."""
    would_pass: Line = ""
    """The tightest `tolerance = {…}` that it would pass. Empty where that would hide a fault."""
    histogram: Histogram = Histogram()
    error_map: ErrorMap = ErrorMap()
    worst: tuple[Element, ...] = ()
    steps: tuple[StepError, ...] = ()
    """A decoder's prefill, and then each step."""

    @property
    def label(self) -> str:
        return f"{self.name} on {self.inputs}" if self.inputs else self.name

    @property
    def severity(self) -> tuple[bool, float]:
        return bool(self.problem), self.budget_used


def worst_of_each(diffs: Sequence[OutputDiff]) -> list[OutputDiff]:
    """For each output in turn, its worst set of inputs."""
    worst: dict[str, OutputDiff] = {}
    for diff in diffs:
        worst[diff.name] = max(worst.get(diff.name, diff), diff, key=lambda it: it.severity)
    return list(worst.values())


class Overflow(Message):
    """A node whose result is too large for fp16."""

    node: Line
    operator: Line
    value: float


LOG_OF = "log_"
"""Opens the name of scores whose mean is the logarithm of a metric, as in `log_perplexity`."""


class Scores(Message):
    """A score for each example of a data set, so that two sides can be paired by example."""

    metric: Line
    values: tuple[FiniteFloat, ...]
    ids: tuple[Line, ...] = ()
    """What identifies each example. The default is its position, counting from 0."""
    reference: tuple[FiniteFloat, ...] = ()
    """The reference's scores, which stand in for base's where base lacks the case."""
    lower_is_better: bool = False
    min_effect: FiniteFloat = 0
    """The smallest loss of the mean score that is a finding."""
    remarks: dict[Line, Line] = {}
    """By id, words on a few examples: the text, and the answer that was given."""

    def by_example(self, *, of_reference: bool = False) -> dict[str, float]:
        values = self.reference if of_reference else self.values
        return dict(zip(self.ids or map(str, range(len(values))), values, strict=False))


class Comparison(Message):
    """Head's cost over base's for one metric, measured side by side. Above 1 is worse.

    An adapter's own rate is given as it is, so there below 1 is worse.
    """

    metric: Line
    base: float
    head: float
    ratio: float
    low: float
    high: float
    detectable: float
    """The smallest loss, as a fraction, that this measurement could have told from noise."""
    confirmed: bool = False
    """Whether the loss is above the minimum effect, and a fresh measurement showed it again."""
    suspect: bool = False
    """Whether it looked like such a loss, but was not confirmed."""
    improved: bool = False
    noisy: bool = False
    """Whether the time ran out before a loss of the minimum effect was ruled in or out."""
    doubt: Line = ""
    """Why this measurement could have missed a loss, and what to do about it."""


class OperatorTime(Message):
    """One operator's share of an inference, from the runtime's profile."""

    operator: Line
    base_count: int
    head_count: int
    base_seconds: float
    head_seconds: float


class Evidence(Message):
    outputs: tuple[OutputDiff, ...] = ()
    scores: tuple[Scores, ...] = ()
    generated: Generated | None = None
    overflows: tuple[Overflow, ...] = ()
    """In the graph's order, where they would make an output wrong."""
    to_keep_in_fp32: tuple[Line, ...] = ()
    """The nodes that a repair of those overflows widens."""
    placement: dict[Line, int] = {}
    """How many nodes ran on each provider, where the runtime tells."""
    fused: bool | None = None
    """Whether the runtime ran fewer operators than the graph has. None if it does not tell."""
    kernels: dict[Line, int] = {}
    """How often each operator stands in the graph that the runtime really ran."""
    is_self_check: bool = False
    """Whether an unchanged model was judged only by the kernels that also ran it."""
    samples: tuple[float, ...] = ()
    """Every timed inference, in seconds."""
    comparisons: tuple[Comparison, ...] = ()
    operators: tuple[OperatorTime, ...] = ()
    has_launch_times: bool = False
    """Whether the operators ran on a device, and their times are not known to be its own."""
    notes: tuple[Line, ...] = ()
    """Caveats that are shown with the result."""
