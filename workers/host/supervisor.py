"""Runs a command, and ends all that it started once it exits or its worker closes a socket.

Started as a script, with a socket's descriptor and then the command. The socket closes however the
worker dies. On Linux this process adopts orphans, so a daemon that left the command's session is
ended too. It imports little, since every subprocess of a runner waits for it.
"""

import _thread
import contextlib
import ctypes
import os
import resource
import signal
import sys

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def main(socket: int, command: list[str]) -> None:
    _prctl(PR_SET_CHILD_SUBREAPER, 1)
    os.set_inheritable(socket, False)
    if not (child := os.fork()):
        _exec(socket, command)
    os.close(0)
    os.close(1)

    def end(*_: object) -> None:
        _kill(-child)
        _kill(child)  # It may not have made its group yet.

    def watch() -> None:
        with contextlib.suppress(OSError):
            os.read(socket, 1)
        end()

    signal.signal(signal.SIGTERM, end)
    _thread.start_new_thread(watch, ())
    while (ended := os.wait())[0] != child:
        pass
    _kill(-child)
    while adopted := [pid for pid in _children() if _kill(pid)]:
        for pid in adopted:
            os.waitpid(pid, 0)
    _exit_like(os.waitstatus_to_exitcode(ended[1]))


def _exec(socket: int, command: list[str]) -> None:
    """Send this process's id to the worker, so that it can kill it, and exec the command."""
    os.setsid()
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.write(socket, b"%d\n" % os.getpid())
        os.execvp(command[0], command)
    except OSError as error:
        is_absent = isinstance(error, FileNotFoundError)
        print(f"{command[0]}: {'not found' if is_absent else error.strerror}", file=sys.stderr)
        os._exit(127 if is_absent else 126)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return False
    return True


def _children() -> list[int]:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return [int(n) for n in os.listdir("/proc") if n.isdigit() and _parent(n) == os.getpid()]  # noqa: PTH208
    except OSError:  # There is no child left, or no /proc.
        return []


def _parent(pid: str) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def _exit_like(code: int) -> None:
    """Exit as the command did. A kill becomes 128 + N, unlike a kill of the supervisor."""
    if code == -signal.SIGKILL:
        os._exit(128 + signal.SIGKILL)
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
