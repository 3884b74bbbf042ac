"""Groups a job's results into chunks, so that the site sees them soon and in few requests."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.results import CaseResult, Fingerprint, Written
from ulpgate.service.protocol import ResultChunk
from workers.checks.assignment import Output
from workers.job.preparation import Side

CHUNK_SECONDS = 3
"""Each chunk has its trial judged again, and a live page shows that only every 3 seconds."""
CHUNK_RESULTS = 1000
CHUNK_LOG_CHARACTERS = 8 * 2**20


def chunks(
    outputs: Iterable[tuple[Side, Output]], fingerprints: Mapping[Side, Fingerprint]
) -> Iterator[ResultChunk]:
    """A case's second result is its retry, and goes in a chunk of the second attempt."""
    attempts = Counter[tuple[Side, str]]()
    waiting: defaultdict[tuple[Side, int], list[CaseResult]] = defaultdict(list)

    def flush() -> Iterator[ResultChunk]:
        for side, attempt in sorted(waiting):
            results = tuple(waiting.pop((side, attempt)))
            yield ResultChunk(
                side=side, attempt=attempt, fingerprint=fingerprints[side], results=results
            )

    due, logged = 0.0, 0
    for side, output in outputs:
        if isinstance(output, LineCoverage):
            yield ResultChunk(side=side, fingerprint=fingerprints[side], coverage=output)
        elif isinstance(output, Written):
            yield ResultChunk(side=side, fingerprint=fingerprints[side], written=output)
        else:
            attempts[side, output.case] += 1
            results = waiting[side, attempts[side, output.case]]
            results.append(output)
            logged += len(output.log)
            is_full = len(results) >= CHUNK_RESULTS or logged > CHUNK_LOG_CHARACTERS
            if is_full or time.monotonic() > due:
                yield from flush()
                due, logged = time.monotonic() + CHUNK_SECONDS, 0
    yield from flush()
