"""Where ulpgate keeps its data, and finds the files that it ships."""

from pathlib import Path
from tempfile import TemporaryFile

from ulpgate import variables
from ulpgate.errors import InputError

_PACKAGE = Path(__file__).parent
FIXTURES = (
    _PACKAGE / "fixtures" if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent / "fixtures"
)
MIRRORS = "mirrors"
"""The folder of git mirrors: the site's in its home, and a runner's in its cache."""


def home() -> Path:
    """What must be kept: the embedded database, artifacts and keys."""
    return _folder(variables.HOME, variables.XDG_DATA_HOME, ".local/share")


def writable_home(inner: str = "") -> Path:
    """The home, or a folder in it, made if need be."""
    folder = home() / inner
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=home()).close()
    except OSError as error:
        raise InputError(f"ULPGATE_HOME: cannot write to {folder}: {error.strerror}") from None
    return folder


def cache() -> Path:
    """What can be made again: models, references, checkouts and environments."""
    return _folder(variables.CACHE, variables.XDG_CACHE_HOME, ".cache")


def local_runner() -> Path:
    """Where `ulpgate serve` leaves its address and a token for runners on the same machine."""
    return home() / "local-runner.json"


def _folder(
    variable: variables.Variable, xdg_variable: variables.Variable, xdg_default: str
) -> Path:
    default = Path(xdg_variable.text() or Path.home() / xdg_default) / "ulpgate"
    return Path(variable.text() or default).expanduser().absolute()
