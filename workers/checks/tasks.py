"""How each task scores a model's outputs, one example at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from ulpgate import wording
from ulpgate.messages.results import Better, Metric
from ulpgate.stats.error_statistics import Array
from workers.checks.against_reference import padding_mask
from workers.graph.arrays import Arrays, is_float
from workers.graph.signature import KV_CACHE
from workers.models.data_sets import LABELS, Examples

INTACT = 0.9
"""The least cosine of an embedding that still stands for its example."""
MOST_STRETCH = 1.5
"""How many times longer or shorter it may be. A cosine cannot see a lost normalisation."""
MOST_ERROR = 0.5
"""The RMS error, as a share of the reference's RMS, above which an output is no longer intact."""
WORST_LOSS = 100.0
"""In nats a token. It stands for a NaN, since a score must be finite."""
ABOVE_CHANCE = 1.1
COUNTS, IS_NAN = "counts", "is_nan"
"""Scores that a task may give: whether an example counts, and whether it has a new NaN."""


class UnscorableError(Exception):
    """The outputs are not what the task needs."""


@dataclass(frozen=True)
class Rule:
    lower_is_better: bool = False
    min_effect: float = 0


# A healthy quantisation may spoil the few examples that lie on a boundary. A fault spoils most.
_MOSTLY_INTACT = Rule(min_effect=0.15)


@dataclass
class Task(ABC):
    output: str | None = None

    batch_size = 16
    judged = {"score": Rule()}
    """The scores that decide. A floor applies to the first, and the others guard it."""

    @abstractmethod
    def score(self, examples: Examples, outputs: Arrays, reference: Arrays) -> Arrays:
        """Some numbers for each example, among them those that are judged."""

    def metrics(self, scores: Arrays) -> list[Metric]:
        return [_metric("score", scores["score"].mean(), gated=True)]

    def share_kept(self, score: float, reference: float) -> float:
        return 1 - (reference - score) / (abs(reference) or 1)

    def remark(self, scores: Mapping[str, float]) -> str:
        """Words on one example."""
        return ""

    def doubt(self, of_reference: Arrays) -> str:
        """Why these scores could not show a fault, if they could not."""
        return ""

    def _logits(self, outputs: Arrays, reference: Arrays) -> tuple[Array, Array]:
        name = self.output or ("logits" if "logits" in reference else next(iter(reference), ""))
        return _pair(name, outputs, reference)

    def _is_intact(self, examples: Examples, outputs: Arrays, reference: Arrays) -> Array:
        """Whether an example's outputs are anywhere near the reference's.

        A score sees neither the outputs that it does not read, nor logits that keep their order.
        """
        is_intact = np.ones(examples.count, bool)
        for name in [self.output] if self.output else reference:
            is_by_example = reference[name].shape[:1] == is_intact.shape
            if is_float(reference[name].dtype) and is_by_example and not KV_CACHE.match(name):
                is_intact &= _is_near(*_pair(name, outputs, reference), examples)
        return is_intact


class Classification(Task):
    """Of whole examples, or of each token. A negative label is passed over."""

    judged = {"top1": Rule(), "share_intact": _MOSTLY_INTACT}

    def score(self, examples: Examples, outputs: Arrays, reference: Arrays) -> Arrays:
        given, right = map(_without_pooled_axes, self._logits(outputs, reference))
        answers, usual = _classes(given), _classes(right)
        labels = examples.columns.get(LABELS, usual)
        classes = right.shape[-1] if is_float(right.dtype) else math.inf
        if labels.size != answers.size or labels.dtype.kind not in "biuf":
            raise UnscorableError(f"the labels need a class's number for each of {answers.shape}")
        if labels.max() >= classes or (labels != labels.astype(int)).any():
            raise UnscorableError(f"a label is {labels.max()}, and there are {classes} classes")
        labels = labels.reshape(answers.shape)
        counted = labels >= 0
        if answers.ndim == 2:
            counted &= _real(examples, answers)
        return {
            "top1": _mean(answers == labels, counted),
            "share_intact": self._is_intact(examples, outputs, reference),
            "flips": _mean(answers != usual, counted),
            "answer": answers if answers.ndim == 1 else np.full(len(answers), np.nan),
            "chance": np.full(len(answers), 1 / classes),
            COUNTS: _mean(counted, counted),
            IS_NAN: _mean((answers < 0) & (usual >= 0) & is_float(given.dtype), counted) > 0,
        }

    def metrics(self, scores: Arrays) -> list[Metric]:
        flips = _metric("flips", scores["flips"].mean(), Better.LOWER)
        return [_metric("top1", scores["top1"].mean(), gated=True), flips]

    def remark(self, scores: Mapping[str, float]) -> str:
        return "" if math.isnan(scores["answer"]) else f"answered {scores['answer']:.0f}"

    def doubt(self, of_reference: Arrays) -> str:
        if not of_reference["top1"].size:
            return "no example has a class; check the labels"
        if (top1 := of_reference["top1"].mean()) > ABOVE_CHANCE * of_reference["chance"].mean():
            return ""
        return f"it gets {wording.percent(top1)} right, as guessing would; check the labels"


class Embedding(Task):
    """Every float output counts. One with a vector for each token is mean-pooled."""

    # Healthy int8 MiniLM loses 0.009 of its cosine, and 0.059 with one scale doubled.
    judged = {"mean_cosine": Rule(min_effect=0.015), "share_intact": Rule()}

    def score(self, examples: Examples, outputs: Arrays, reference: Arrays) -> Arrays:
        floats = [name for name, array in reference.items() if is_float(array.dtype)]
        names = [self.output or ""] if self.output or not floats else floats
        pairs = [_pair(name, outputs, reference) for name in names]
        pooled = [(_pooled(given, examples), _pooled(right, examples)) for given, right in pairs]
        worst = np.min([_cosine(*pair) for pair in pooled], axis=0)
        is_nan = [(~np.isfinite(given) & np.isfinite(right)).any(1) for given, right in pooled]
        is_intact = (worst >= INTACT) & np.all([_is_as_long(*pair) for pair in pooled], axis=0)
        return {"mean_cosine": worst, "share_intact": is_intact, IS_NAN: np.any(is_nan, 0)}

    def metrics(self, scores: Arrays) -> list[Metric]:
        cosines = scores["mean_cosine"]
        mean = _metric("mean_cosine", cosines.mean(), gated=True)
        return [mean, _metric("worst_cosine", cosines.min())]


class LanguageModelling(Task):
    """Each token is predicted from those before it."""

    batch_size = 1  # The logits of one text may have 50 MB.
    judged = {
        "log_perplexity": Rule(lower_is_better=True, min_effect=0.01),
        "share_intact": _MOSTLY_INTACT,
    }

    def score(self, examples: Examples, outputs: Arrays, reference: Arrays) -> Arrays:
        given, right = self._logits(outputs, reference)
        columns = examples.columns
        tokens = columns.get("input_ids", next(iter(columns.values())))
        if right.ndim != 3 or right.shape[:2] != tokens.shape:
            raise UnscorableError(f"{list(right.shape)} are not logits for each token")
        real = _real(examples, tokens)
        counted = real[:, :-1] & real[:, 1:]
        with np.errstate(all="ignore"):
            own, usual = (log_softmax(it[:, :-1].astype(np.float32), -1) for it in (given, right))
            losses = -np.take_along_axis(own, tokens[:, 1:, None], -1)[..., 0]
            divergence = np.where(np.isneginf(usual), 0, np.exp(usual) * (usual - own)).sum(-1)
        return {
            "log_perplexity": _mean(np.fmin(losses, WORST_LOSS), counted),
            "share_intact": self._is_intact(examples, outputs, reference),
            "kl": _mean(np.fmin(divergence, WORST_LOSS), counted),
            "flips": _mean(own.argmax(-1) != usual.argmax(-1), counted),
            IS_NAN: _mean(np.isnan(losses) & ~np.isnan(usual[..., 0]), counted) > 0,
        }

    def metrics(self, scores: Arrays) -> list[Metric]:
        perplexity = math.exp(scores["log_perplexity"].mean())
        others = (_metric(name, scores[name].mean(), Better.LOWER) for name in ("kl", "flips"))
        return [_metric("perplexity", perplexity, Better.LOWER, gated=True), *others]

    def share_kept(self, score: float, reference: float) -> float:
        return math.exp(reference - score)


BUILT_IN: dict[str, type[Task]] = {
    "classification": Classification,
    "embedding": Embedding,
    "language_modelling": LanguageModelling,
}


def _metric(name: str, value: float, better: Better = Better.HIGHER, gated: bool = False) -> Metric:
    return Metric(name=name, value=float(value), better=better, gated=gated)


def _pair(name: str, outputs: Arrays, reference: Arrays) -> tuple[Array, Array]:
    if name not in outputs or name not in reference:
        raise UnscorableError(f"there is no output {name!r} of numbers, only {list(outputs)}")
    given, right = outputs[name], reference[name]
    if given.shape != right.shape:
        raise UnscorableError(f"{name} has shape {list(given.shape)}, not {list(right.shape)}")
    return given, right


def _without_pooled_axes(output: Array) -> Array:
    """A convolutional classifier may leave its logits as an image of one pixel."""
    return output.reshape(output.shape[:2]) if output.shape[2:] == (1, 1) else output


def _classes(output: Array) -> Array:
    """The class that each row chooses, or -1 for one with a NaN."""
    if not is_float(output.dtype):
        return output.reshape(len(output)) if output.size == len(output) else output
    if output.ndim == 1 or output.shape[-1] == 1:
        raise UnscorableError("one number an example names no class; write a scorer for it")
    logits = output.astype(np.float32)
    chosen = np.where(np.isnan(logits).any(-1), -1, logits.argmax(-1))
    return chosen.reshape(len(chosen)) if chosen.size == len(chosen) else chosen


def _real(examples: Examples, values: Array) -> Array:
    """False at the padding, over the leading axes of these values."""
    mask = padding_mask(examples.columns)
    fits = mask is not None and mask.shape == values.shape[:2]
    return mask if mask is not None and fits else np.ones(values.shape[:2], bool)


def _mean(values: Array, counted: Array) -> Array:
    """Each example's mean over what counts."""
    axes = tuple(range(1, values.ndim))
    total: Array = np.where(counted, values, 0).sum(axes) / np.maximum(counted.sum(axes), 1)
    return total


def _pooled(output: Array, examples: Examples) -> Array:
    vectors = output.astype(np.float64)
    if vectors.ndim == 3:
        vectors = np.where(_real(examples, vectors)[..., None], vectors, 0).sum(1)
    return vectors.reshape(len(vectors), -1)


def _cosine(given: Array, right: Array) -> Array:
    """0 for a NaN or an empty vector, unless the reference has the same."""
    with np.errstate(all="ignore"):
        norms = np.linalg.norm(given, axis=1) * np.linalg.norm(right, axis=1)
        cosines = np.nan_to_num((given * right).sum(1) / norms, posinf=0, neginf=0)
    return np.where((given == right).all(1), 1, cosines.clip(-1, 1))


def _is_near(given: Array, right: Array, examples: Examples) -> Array:
    """A small output is set against its batch's size, since quantising errs by a fixed step."""
    real = _real(examples, right).reshape(right.shape[:2] + (1,) * (right.ndim - 2))
    counted = np.isfinite(right) & (real if right.ndim > 2 else True)
    with np.errstate(all="ignore"):
        errors = _mean(np.square(np.subtract(given, right, dtype=np.float32)), counted)
        sizes = _mean(np.square(right, dtype=np.float32), counted)
    is_near: Array = errors <= MOST_ERROR**2 * np.maximum(sizes, sizes.mean())
    return is_near


def _is_as_long(given: Array, right: Array) -> Array:
    with np.errstate(all="ignore"):
        own, usual = (np.linalg.norm(each, axis=1) for each in (given, right))
    is_apart: Array = (own > MOST_STRETCH * usual) | (usual > MOST_STRETCH * own)
    return ~is_apart
