"""Brings every time to `s`, every size to `B` and every rate to `/s`."""

import re
import unicodedata
from functools import lru_cache

_TIMES = {
    "ps|picoseconds?": 1e-12,
    "ns|nsecs?|nanos|nanoseconds?": 1e-9,
    "[uµμ]s|[uµμ]secs?|micros|microseconds?": 1e-6,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "hrs?|hours?": 3600,
}
# `Mb` is left alone: it may be megabits.
_SIZES = {
    "(?-i:B)|bytes?": 1,
    "k(?-i:B)|kilobytes?|kbytes?": 1e3,
    "(?-i:MB)|megabytes?|mbytes?": 1e6,
    "g(?-i:B)|gigabytes?|gbytes?": 1e9,
    "kib|kibibytes?": 2**10,
    "mib|mebibytes?": 2**20,
    "gib|gibibytes?": 2**30,
}
_RATES = "qps|fps|rps|tps|ops|hz"
_PLAIN_COUNT = "|1|ops?|operations?|req|requests?|it|iters?|iterations?|items?|runs?|calls?"
_PLAIN_COUNT += "|inferences?|infer|quer(?:y|ies)|samples?|frames?|images?|img|tok|tokens?"


@lru_cache(maxsize=256)
def normalise(unit: str) -> tuple[str, float]:
    """The stored unit, and the factor that takes a value to it. Unknown units stay as written."""
    unit = unit.strip()
    above, _, below = (part.strip() for part in unit.replace(" per ", "/").partition("/"))
    if period := _factor(_TIMES, below):
        if size := _factor(_SIZES, above):
            return "B/s", size / period
        return "/s" if _is(_PLAIN_COUNT, above) else f"{above}/s", 1 / period
    if _is(_PLAIN_COUNT, below):
        if seconds := _factor(_TIMES, above):
            return "s", seconds
        if size := _factor(_SIZES, above):
            return "B", size
    return "/s" if _is(_RATES, unit) else unit, 1


def _factor(table: dict[str, float], word: str) -> float | None:
    return next((factor for spellings, factor in table.items() if _is(spellings, word)), None)


def _is(spellings: str, word: str) -> bool:
    plain = unicodedata.normalize("NFKC", word).rstrip(".")
    return bool(re.fullmatch(spellings, plain, re.IGNORECASE))
