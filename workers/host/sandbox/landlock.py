"""Runs a command that can reach only the given paths.

Started as a script, with a JSON list of `[access, path]`, a seccomp filter in hex, and then the
command. It imports little, since every confined process waits for it. The numbers are those of
<linux/landlock.h>.
"""

import ctypes
import json
import os
import signal
import stat
import struct
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PR_SET_NO_NEW_PRIVS, CAPABILITY_VERSION = 38, 0x20080522
PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2

EXECUTE, WRITE_FILE, READ_FILE, LIST, REMOVE_FILE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 5
MAKE_CHAR, MAKE_FILE, MAKE_BLOCK = 1 << 6, 1 << 8, 1 << 11
TRUNCATE, IOCTL, CONNECT = 1 << 14, 1 << 15, 1 << 16
OF_A_FILE = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL | CONNECT

READ = EXECUTE | READ_FILE | LIST
WRITE = (2 * CONNECT - 1) & ~(MAKE_CHAR | MAKE_BLOCK)
WRITE_UNLISTED = READ_FILE | WRITE_FILE | TRUNCATE | MAKE_FILE | REMOVE_FILE
"""A file can be opened only by those who know its name."""

SCOPES_ABI, CONNECT_ABI = 6, 9
_RIGHTS_SINCE = {1: 13, 2: 14, 3: 15, 5: 16, CONNECT_ABI: 17}
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

_libc = ctypes.CDLL(None, use_errno=True)


def abi() -> int:
    """The kernel's version of Landlock. Raises OSError if it has none."""
    return _call(CREATE_RULESET, None, 0, 1)


def restrict(rules: list[tuple[int, str]]) -> None:
    version = abi()
    known = (1 << max(count for since, count in _RIGHTS_SINCE.items() if since <= version)) - 1
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= SCOPES_ABI else 0
    ruleset = _call(CREATE_RULESET, struct.pack("QQQ", known, 0, scopes), 24, 0)
    for access, path in rules:
        try:
            place = os.open(path, os.O_PATH)
        except OSError:  # What is absent stays forbidden.
            continue
        possible = known if stat.S_ISDIR(os.fstat(place).st_mode) else known & OF_A_FILE
        _call(ADD_RULE, ruleset, 1, struct.pack("=Qi", access & possible, place), 0)
        os.close(place)
    _checked(_libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    # With its capabilities, root could go round Landlock.
    _checked(_libc.capset(struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24)))
    _call(RESTRICT_SELF, ruleset, 0)


def filter_calls(program: bytes) -> None:
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    _checked(_libc.prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), header))


def _call(*arguments: int | bytes | None) -> int:
    return _checked(_libc.syscall(*(ctypes.c_long(a) if type(a) is int else a for a in arguments)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result


def main(rules: str, program: str, command: list[str]) -> None:
    restrict(json.loads(rules))
    filter_calls(bytes.fromhex(program))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        is_absent = isinstance(error, FileNotFoundError)
        print(f"{command[0]}: {'not found' if is_absent else error.strerror}", file=sys.stderr)
        sys.exit(127 if is_absent else 126)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
