"""What every confined process may reach: the system, GPUs, and what the operator has listed."""

import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, Self

from ulpgate import paths, variables
from ulpgate.errors import InputError
from workers.host.sandbox import landlock, seccomp

INSTALLATION = Path(__file__).parents[3]
NVIDIA = Path("/dev/nvidiactl")

_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt")
# The last is often a link out of /etc.
_SYSTEM_STATE = ("/proc", "/sys", "/etc/resolv.conf")
_DEVICES = ("null", "zero", "full", "random", "urandom", "nvidia*", "kfd", "dri", "dxg", "accel")


@dataclass(frozen=True)
class Sandbox:
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    """The operator's own additions."""

    current: ClassVar["Sandbox | None"] = None
    """The one in which this runner starts every process of a workspace."""

    @classmethod
    def from_variables(cls) -> Self:
        return cls(_listed(variables.SANDBOX_READ), _listed(variables.SANDBOX_WRITE))

    @property
    def read_only(self) -> list[Path]:
        """Programs and data that no job can change."""
        own = [INSTALLATION / "ulpgate", INSTALLATION / "workers", paths.FIXTURES]
        return [*map(Path, (*_PROGRAMS, sys.prefix, sys.base_prefix)), *own, *self.readable]

    def command(
        self, words: Sequence[str], readable: Iterable[Path], writable: Iterable[Path]
    ) -> list[str]:
        """A command that runs these words confined, with these paths besides the usual ones."""
        devices = [device for name in _DEVICES for device in Path("/dev").glob(name)]
        # cuInit names its threads in /proc/PID/task/TID/comm, and fails if it may not.
        thread_names = [Path("/proc")] if NVIDIA.exists() else []
        granted = {
            landlock.READ: [*self.read_only, *map(Path, _SYSTEM_STATE), *_settings(), *readable],
            landlock.WRITE: [*devices, *thread_names, *self.writable, *writable],
            landlock.LIST: [Path("/etc"), INSTALLATION],
            landlock.WRITE_UNLISTED: [Path("/dev/shm")],  # Python's multiprocessing needs it.
        }
        rules = [(access, str(path)) for access, places in granted.items() for path in places]
        confining = [landlock.__file__, json.dumps(rules), seccomp.program().hex()]
        return [sys.executable, "-ISB", *confining, *words]

    def environment(self, usual: Mapping[str, str], scratch: Path) -> dict[str, str]:
        own = {"HOME": str(self._new_home(scratch))}
        # An empty entry means the checkout, whose libraries would load before Landlock is on.
        if libraries := usual.get("LD_LIBRARY_PATH"):
            own["LD_LIBRARY_PATH"] = ":".join(it for it in libraries.split(":") if it[:1] == "/")
        return {**usual, **own}

    def _new_home(self, scratch: Path) -> Path:
        """A home that is empty, but for links to what the operator has listed in the real one."""
        (home := scratch / "home").mkdir()
        for path in sorted({*self.readable, *self.writable}):
            if path.is_relative_to(Path.home()):
                link = home / path.relative_to(Path.home())
                if not link.exists():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(path)
        return home


def _listed(variable: variables.Variable) -> tuple[Path, ...]:
    names = filter(None, map(str.strip, variable.text().split(",")))
    listed = tuple(Path(name).expanduser().absolute() for name in names)
    for path in listed:
        if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises if it may not look)
            raise InputError(f"{variable.name}: there is no {path}")
    return listed


@cache
def _settings() -> list[Path]:
    """What every user may read in /etc. A file of the runner's own there may hold its token."""
    return list(_public(Path("/etc")))


def _public(path: Path) -> Iterator[Path]:
    """The fewest paths that cover what every user may read. A link needs no rule of its own."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode) or not mode & stat.S_IROTH:
        return
    inner = {each for each in path.iterdir() if not each.is_symlink()} if path.is_dir() else set()
    public = [found for each in inner for found in _public(each)]
    yield from [path] if inner == set(public) else public
