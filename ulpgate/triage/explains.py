"""Says whether one error accounts for a later one, or the run went on and then failed anew."""

from ulpgate.messages.results import Category
from ulpgate.triage.rulebook import LineRole
from ulpgate.triage.suspects import is_final
from ulpgate.triage.weigh import DISPENSABLE, NEAR, PHASES, Severity, WeighedLine

LAST_WORDS = 6
"""How many ordinary lines a failed program may still print before it dies."""
_LIBRARIES = ("cudnn", "cublas", "cuda", "nvrtc", "miopen", "rocblas", "hip", "plugin", "ggml")


def explains(earlier: WeighedLine, later: WeighedLine, gap: int) -> bool:
    """`gap` counts the ordinary lines since the last error that `earlier` accounts for."""
    only_restates = later.severity is Severity.WRAPPER and not later.has(LineRole.ASSERTION)
    if earlier.marks.is_projects or only_restates:
        return True
    if earlier.severity is Severity.DEATH:
        return not _explains_afterwards(later, earlier)
    if earlier.severity is Severity.WRAPPER:
        return False
    if later.severity is Severity.DEATH or later.category is Category.TIMEOUT:
        return _explains_ending(earlier, later, gap)
    if later.category is Category.ACCURACY:
        # There was an output to compare, so loading and compiling succeeded in the end.
        fault = earlier.category or earlier.marks.likely
        return gap < NEAR and fault in (Category.RUNTIME_ERROR, Category.OUT_OF_MEMORY)
    if _only_leads_to(earlier, later):
        return False
    if earlier.category and earlier.category is later.category:
        return earlier.is_raised or gap < NEAR or earlier.category not in DISPENSABLE
    if _is_aside(earlier, later):
        return _share_a_library(earlier, later) or (gap == 0 and not _is_specific(later))
    if not _is_specific(later):
        return True
    if earlier.category is Category.COMPILE and later.category in PHASES:
        return True  # A phase's failure often just wraps a compiler's, however long that was.
    is_lasting = earlier.category is Category.OUT_OF_MEMORY or earlier.is_raised
    return gap <= (LAST_WORDS if is_lasting else 1)


def _explains_ending(earlier: WeighedLine, ending: WeighedLine, gap: int) -> bool:
    how = ending.category
    if earlier.category is how or (how is Category.CRASH and earlier.has(LineRole.FATAL)):
        return True
    if how is Category.ILLEGAL_INSTRUCTION:
        return False
    if earlier.category is Category.TIMEOUT:
        return is_final(earlier) and gap <= LAST_WORDS
    if earlier.is_from_pytest and earlier.has(LineRole.ASSERTION):
        return False  # A test's check does not end the process, but may report that a child died.
    if how is Category.CRASH:
        if earlier.is_announced or (earlier.is_known and "abort" in ending.text.lower()):
            return gap <= LAST_WORDS
        return gap <= (NEAR if earlier.is_known and earlier.category not in DISPENSABLE else 1)
    # When one worker raises, the others are killed, or wait for it for ever.
    return earlier.is_raised and not earlier.has(LineRole.TRANSIENT) and gap <= 1


def _explains_afterwards(later: WeighedLine, death: WeighedLine) -> bool:
    """A supervisor names its time limit after the kill, and CTest prints a test's output last."""
    if later.severity is not Severity.FIRM or death.category is Category.ILLEGAL_INSTRUCTION:
        return False
    is_limit = later.category is Category.TIMEOUT and later.index - death.index <= NEAR
    return is_limit or death.has(LineRole.REPORT_START)


def _only_leads_to(earlier: WeighedLine, later: WeighedLine) -> bool:
    """Whether the later line gives the reason that the earlier one leaves out."""
    distance = later.clock - earlier.clock
    is_next = later.index == earlier.index + 1
    names_fault = later.category not in (None, *PHASES)
    if is_next and later.is_known and earlier.category in (None, *PHASES):
        is_detail = names_fault and earlier.category is not Category.COMPILE
        if is_detail or earlier.text.endswith(":"):
            return True
    if earlier.category or earlier.is_known:
        return not earlier.category and names_fault and distance == 0
    if earlier.has(LineRole.ASSERTION):  # A test runner prints the captured output afterwards.
        return later.category is not None or (later.is_known and not later.is_raised)
    if earlier.is_announced and not earlier.ends_traceback and distance == 0:
        return names_fault
    if earlier.ends_traceback:
        return later.is_announced and later.category is not None and distance <= LAST_WORDS
    return later.is_known or (later.ends_traceback and not earlier.has(LineRole.RAISED))


def _is_aside(earlier: WeighedLine, later: WeighedLine) -> bool:
    """Whether it is a notice or a script's own prose, which a program prints and goes on."""
    is_new_exception = later.is_raised and later.is_known
    if earlier.has(LineRole.TRANSIENT):
        return not earlier.is_announced or is_new_exception
    if earlier.category in DISPENSABLE:
        return not earlier.is_raised or (is_new_exception and later.category not in DISPENSABLE)
    is_prose = ":" not in earlier.text and not earlier.has(LineRole.SEVERE)
    return is_prose and not earlier.is_announced and is_new_exception


def _is_specific(line: WeighedLine) -> bool:
    """Whether it names a fault of its own, and so is unlikely to follow from another."""
    return line.is_known or line.has(LineRole.ASSERTION)


def _share_a_library(one: WeighedLine, other: WeighedLine) -> bool:
    first, second = one.text.lower(), other.text.lower()
    return any(name in first and name in second for name in _LIBRARIES)
