"""Doubts the reference, which is ONNX Runtime and may share a fault with the runtime under test.

Base's results are often from an earlier job, so the doubt cannot wait for the sides to disagree.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ulpgate.messages.evidence import OutputDiff
from ulpgate.wording import listing
from workers.checks.scoring import Scorer
from workers.graph.arrays import Arrays
from workers.oracles.reference import CannotRunError, NoOpinionError, Reference

ScorerFor = Callable[[Sequence[Arrays]], Scorer]

BEYOND_ROUNDING = 30
"""How many times the simulated rounding error the reference must be off by, to be overruled."""


@dataclass(frozen=True)
class Settled:
    outputs: Sequence[Arrays]
    notes: tuple[str, ...] = ()
    doubt: str = ""
    """Why nothing but ONNX Runtime vouches for these outputs, if that is so."""


def settled(reference: Reference, stored: Collection[str], scorer_for: ScorerFor) -> Settled:
    """The reference's outputs, with the standard's in place of those that it plainly gets wrong."""
    try:
        first = reference.outputs()
    except CannotRunError as refusal:
        try:
            exact = reference.by_standard(is_strict=True)
        except NoOpinionError:
            raise refusal from None
        return Settled(exact, (f"The answers are the standard's, in float64, as {refusal}",))

    try:
        return _voted(first, reference, stored, scorer_for)
    except NoOpinionError as error:
        return Settled(first, doubt=str(error))


def _voted(
    first: Sequence[Arrays], reference: Reference, stored: Collection[str], scorer_for: ScorerFor
) -> Settled:
    exact = _over(first, reference.by_standard())
    scorer = scorer_for(exact)
    disputed = [it for it in scorer.score(exact, first) if not it.passed and it.name not in stored]
    if not disputed:
        return Settled(first)

    nudged = (_over(first, reference.by_standard(sign)) for sign in (1, -1))
    rounding = [diff for outputs in nudged for diff in scorer.score(exact, outputs)]
    wrong = sorted({diff.name for diff in disputed if _is_beyond(diff, rounding)})
    unclear = sorted({diff.name for diff in disputed} - set(wrong))
    if wrong:  # Real models compute open results and discard them, so only now do those matter.
        reference.by_standard(is_strict=True)
    note = (
        f"The usual reference, ONNX Runtime in fp32, gets {listing(wrong)} wrong, so the answer is "
        "the standard's, in float64. Stored answers would outrank both."
    )
    return Settled(
        outputs=_over(first, [{name: each[name] for name in wrong} for each in exact]),
        notes=(note,) * bool(wrong),
        doubt=f"rounding alone moves {listing(unclear)} too far" * bool(unclear),
    )


def _over(outputs: Sequence[Arrays], others: Sequence[Arrays]) -> list[Arrays]:
    pairs = zip(outputs, others, strict=True)
    return [{name: new.get(name, x) for name, x in old.items()} for old, new in pairs]


def _is_beyond(diff: OutputDiff, rounding: Sequence[OutputDiff]) -> bool:
    return all(
        each.passed and (diff.problem or diff.budget_used > BEYOND_ROUNDING * each.budget_used)
        for each in rounding
        if each.name == diff.name
    )
