"""Says in words what an exit code means: a POSIX signal, a Windows status or a shell's code."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ulpgate.messages.results import Category


@dataclass(frozen=True)
class ExitMeaning:
    words: str
    category: Category | None = None


# Linux's numbers, since the log may come from another machine than this one.
_SIGNALS = {
    1: ExitMeaning("hung up (SIGHUP)"),
    2: ExitMeaning("interrupted (SIGINT)"),
    4: ExitMeaning("illegal instruction (SIGILL)", Category.ILLEGAL_INSTRUCTION),
    5: ExitMeaning("trap (SIGTRAP)", Category.CRASH),
    6: ExitMeaning("aborted (SIGABRT)", Category.CRASH),
    7: ExitMeaning("bus error (SIGBUS)", Category.CRASH),
    8: ExitMeaning("arithmetic fault (SIGFPE)", Category.CRASH),
    9: ExitMeaning("killed (SIGKILL), most often for lack of memory", Category.OUT_OF_MEMORY),
    11: ExitMeaning("segmentation fault (SIGSEGV)", Category.CRASH),
    13: ExitMeaning("broken pipe (SIGPIPE)"),
    14: ExitMeaning("timer expired (SIGALRM)", Category.TIMEOUT),
    15: ExitMeaning("terminated (SIGTERM)"),
    24: ExitMeaning("CPU time limit reached (SIGXCPU)", Category.TIMEOUT),
}
_WINDOWS = {
    0x80000003: ("breakpoint", Category.CRASH),
    0xC0000005: ("access violation", Category.CRASH),
    0xC0000017: ("out of memory", Category.OUT_OF_MEMORY),
    0xC000001D: ("illegal instruction", Category.ILLEGAL_INSTRUCTION),
    0xC000007B: ("a DLL is for another architecture", Category.ENVIRONMENT),
    0xC0000094: ("integer division by zero", Category.CRASH),
    0xC0000096: ("privileged instruction", Category.ILLEGAL_INSTRUCTION),
    0xC00000FD: ("stack overflow", Category.CRASH),
    0xC000012D: ("commit limit reached", Category.OUT_OF_MEMORY),
    0xC0000135: ("a DLL was not found", Category.ENVIRONMENT),
    0xC0000139: ("a DLL lacks an entry point", Category.ENVIRONMENT),
    0xC000013A: ("interrupted by Ctrl+C", None),
    0xC0000142: ("a DLL failed to initialise", Category.ENVIRONMENT),
    0xC0000374: ("heap corruption", Category.CRASH),
    0xC0000409: ("abort or stack buffer overrun", Category.CRASH),
    0xE06D7363: ("uncaught C++ exception", Category.CRASH),
}
_MEANINGS = {
    124: ExitMeaning("time limit reached (exit code 124)", Category.TIMEOUT),
    126: ExitMeaning("command not executable (exit code 126)", Category.ENVIRONMENT),
    127: ExitMeaning("command not found (exit code 127)", Category.ENVIRONMENT),
    **{128 + number: meaning for number, meaning in _SIGNALS.items()},
    **{-number: meaning for number, meaning in _SIGNALS.items() if number > 2},
    **{
        form: ExitMeaning(f"{words} (0x{status:08X})", category)
        for status, (words, category) in _WINDOWS.items()
        for form in (status, status - 2**32)
    },
}
_DIGIT = re.compile(r"\d")
_STATED = re.compile(
    r"(?:code|status|value|returned|\] Error)\W{1,4}?(0x[\da-f]{8}|-?\d{1,10})\b", re.I
)


def meaning_of(exit_code: int | None, summaries: Iterable[str]) -> ExitMeaning | None:
    """What the exit code means or, if it means nothing, the first one that the log states."""
    if exit_code in _MEANINGS:
        return _MEANINGS[exit_code]
    for line in summaries if exit_code != 0 else ():
        if line == "Stack dump:":  # LLVM's handler for fatal signals prints it.
            return ExitMeaning("crashed with a stack dump", Category.CRASH)
        for digits in _STATED.findall(line) if _DIGIT.search(line) else ():
            if meaning := _MEANINGS.get(int(digits, 16 if "x" in digits.lower() else 10)):
                return meaning
    return None
