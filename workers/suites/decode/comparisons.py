"""Compares a decoder's steps with the reference's and its own other runs, and words a fault."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ulpgate.messages.evidence import OutputDiff, StepError
from ulpgate.stats import tolerance
from ulpgate.stats.error_statistics import Array, Pair
from ulpgate.stats.tolerance import Limit
from workers.checks.scoring import WithinLimits, by_how_much, drawn_sparingly
from workers.graph.arrays import Arrays
from workers.graph.decoder import layer_of
from workers.runtime.workloads import LOGITS, Decoded

CACHED = "cached steps against the reference"
UNCACHED = "cached steps against its own uncached pass"
BATCH = "a batch against the reference"
ALONE = "a padded row against that row alone"


@dataclass(frozen=True)
class StepScorer:
    """Each comparison gives a diff of the logits, and of the first cache that is wrong."""

    limits: Mapping[str, Limit]
    """For the logits, and then each layer's cache."""
    is_self_consistent: bool
    keeps_positions: bool
    trusts_steps: bool = True
    """False if the reference has a fault in its cache. Only its one pass then counts as right."""

    def score(self, expected: Sequence[Arrays], actual: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
        pairs = self._pairs(Decoded(*expected), Decoded(*actual))
        return drawn_sparingly([diff for each in pairs for diff in self._diffs(*each)])

    def _pairs(self, right: Decoded, own: Decoded) -> Iterator[tuple[str, Arrays, Arrays]]:
        if self.trusts_steps:
            yield CACHED, right.cached, own.cached
        else:
            yield CACHED, right.uncached, _as_many_steps(own.cached, right.uncached)
        if self.is_self_consistent:
            yield UNCACHED, own.uncached, _as_many_steps(own.cached, own.uncached)
        if right.in_a_batch and (self.trusts_steps or not self.keeps_positions):
            yield BATCH, right.in_a_batch, own.in_a_batch
        if right.in_a_batch and self.is_self_consistent and self.keeps_positions:
            yield ALONE, own.cached, {name: rows[-1:] for name, rows in own.in_a_batch.items()}

    def _diffs(self, label: str, right: Arrays, given: Arrays) -> Iterator[OutputDiff]:
        for name in filter(right.__contains__, self.limits):
            (diff,) = WithinLimits({name: self.limits[name]}, label=label).score([right], [given])
            if name == LOGITS:
                is_fit = name in given and given[name].shape == right[name].shape
                steps = self._by_step(right[name], given[name]) if is_fit else ()
                yield diff.model_copy(update={"steps": tuple(steps)})
            elif not diff.passed:
                yield diff
                return

    def _by_step(self, right: Array, given: Array) -> Iterator[StepError]:
        for step in range(right.shape[1] if right.shape[1] > 1 else 0):
            pair = Pair(right[:, step], given[:, step])
            diff = tolerance.compare(LOGITS, [pair], self.limits[LOGITS])
            yield StepError(rms_error=None if diff.problem else diff.rms_error, passed=diff.passed)


def _as_many_steps(cached: Arrays, uncached: Arrays) -> Arrays:
    """A model that prunes its logits gives only the last token's in one pass."""
    if LOGITS not in uncached:
        return cached
    return {**cached, LOGITS: cached[LOGITS][:, -uncached[LOGITS].shape[1] :]}


def describe(diffs: Sequence[OutputDiff]) -> str:
    """Which comparison failed first, at which step, and in which layer's cache."""
    labels = list(dict.fromkeys(diff.inputs for diff in diffs if not diff.passed))
    wrong = [diff for diff in diffs if diff.inputs == labels[0] and not diff.passed]
    logits = next((diff for diff in wrong if diff.name == LOGITS), None)
    cache = next((diff for diff in wrong if diff.name != LOGITS), None)

    line = labels[0].capitalize()
    if logits:
        step = next((n for n, each in enumerate(logits.steps) if not each.passed), None)
        line += "" if step is None else f", from step {step}" if step else ", from the prefill"
    line += f": output {wrong[0].name} {by_how_much(wrong[0])}."
    if cache:
        line += f" The first wrong cache is layer {layer_of(cache.name)}'s, {cache.name}."
    elif all(diff.name == LOGITS for diff in wrong):
        line += " Every layer's cache is right."
    return line + "".join(f" It also fails in {label}." for label in labels[1:2])
