"""A seccomp filter that keeps a process from changing another's priority, cores or limits.

Landlock does not cover these calls, and with them head could slow base down. A filter cannot tell
a process's own threads from strangers, so it lets through only the id 0, which means the caller.
"""

import errno
import struct
from functools import cache
from typing import NamedTuple

MACHINES = ("x86_64", "aarch64")
# Of <linux/audit.h>: x86-64, its 32-bit calls, and Arm64. A call of any other kind is refused.
_ARCHITECTURES = (0xC000003E, 0x40000003, 0xC00000B7)
_X32 = 0x40000000

# Of <linux/filter.h> and <linux/seccomp.h>.
_LOAD, _AND, _SKIP_UNLESS, _RETURN = 0x20, 0x54, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000


class Guarded(NamedTuple):
    numbers: tuple[int, int, int]
    """On each architecture."""
    own: tuple[int, ...] = (0,)
    """The first arguments with which it acts on the caller alone."""
    error: int = 0
    """0 feigns success, since a thread pool may give up if it cannot pin its threads."""


_GUARDED = {
    "sched_setaffinity": Guarded((203, 241, 122)),
    "sched_setattr": Guarded((314, 351, 274)),
    "sched_setparam": Guarded((142, 154, 118)),
    "sched_setscheduler": Guarded((144, 156, 119)),
    "setpriority": Guarded((141, 97, 140), own=(0, 0)),
    "ioprio_set": Guarded((251, 289, 30), own=(1, 0)),
    "prlimit64": Guarded((302, 340, 261), error=errno.EPERM),
}


@cache
def program() -> bytes:
    """In classic BPF."""
    code = [_instruction(_LOAD, _ARCHITECTURE)]
    for column, architecture in enumerate(_ARCHITECTURES):
        calls = [_instruction(_LOAD, _NUMBER), _instruction(_AND, ~_X32 % 2**32)]
        for call in _GUARDED.values():
            calls += _if_equal(call.numbers[column], _only_on_itself(call))
        code += _if_equal(architecture, [*calls, _instruction(_RETURN, _ALLOW)])
    return b"".join([*code, _instruction(_RETURN, _ERRNO | errno.ENOSYS)])


def _only_on_itself(call: Guarded) -> list[bytes]:
    """The kernel reads only the lower half of these arguments, which comes first."""
    code = [_instruction(_RETURN, _ALLOW)]
    for place, value in enumerate(call.own):
        code = [_instruction(_LOAD, _ARGUMENTS + 8 * place), *_if_equal(value, code)]
    return [*code, _instruction(_RETURN, _ERRNO | call.error)]


def _if_equal(value: int, code: list[bytes]) -> list[bytes]:
    return [_instruction(_SKIP_UNLESS, value, skipped=len(code)), *code]


def _instruction(operation: int, value: int, skipped: int = 0) -> bytes:
    return struct.pack("HBBI", operation, 0, skipped, value)
