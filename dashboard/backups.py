"""Backs up a site's database, artifacts and secret key, and restores them into a new site."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection

from dashboard import keys
from ulpgate import variables
from ulpgate.errors import InputError, UlpgateError

_DUMPS = {"sqlite": "database.sqlite3", "postgresql": "database.pgdump"}
_KEY, _ARTIFACTS = "secret-key", "artifacts"
_LIBPQ = {"NAME": "PGDATABASE", **{key: f"PG{key}" for key in ("USER", "PASSWORD", "HOST", "PORT")}}


def back_up(folder: Path) -> None:
    """Safe while the site runs. The folder appears only once it is whole."""
    if folder.exists():
        raise InputError(f"{folder} exists; name a new folder")
    if not connection.introspection.table_names():
        raise InputError("there is no site here to back up; check ULPGATE_HOME and DATABASE_URL")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A name of its own, since a backup that was killed leaves its draft behind.
    draft = Path(tempfile.mkdtemp(".part", f"{folder.name}.", folder.parent))
    try:
        # The database goes first: a file is stored before the row that names it.
        _dump(draft / _DUMPS[connection.vendor])
        _copy_artifacts(Path(settings.MEDIA_ROOT), draft / _ARTIFACTS)
        if not variables.SECRET_KEY.text():
            keys.write_private(draft / _KEY, settings.SECRET_KEY)
        os.sync()
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def restore(folder: Path) -> None:
    dump = folder / _DUMPS[connection.vendor]
    if not dump.is_file():
        raise InputError(f"{folder} is not a backup of a site on {connection.display_name}")
    if connection.introspection.table_names():
        raise InputError("this database is not empty; restore into a new one, before serving it")
    key = (folder / _KEY).read_text() if (folder / _KEY).exists() else None
    given = variables.SECRET_KEY.text()
    if not (key or given):
        raise InputError("set ULPGATE_SECRET_KEY to what the site had; it is not in this backup")
    if key and given and key != given:
        raise InputError(f"ULPGATE_SECRET_KEY differs from {folder / _KEY}; unset it")
    if key:
        keys.write_private(settings.HOME / _KEY, key)
    _copy_artifacts(folder / _ARTIFACTS, Path(settings.MEDIA_ROOT))
    _load(dump)


def _dump(path: Path) -> None:
    if connection.vendor == "postgresql":
        _postgres("pg_dump", "--format=custom", f"--file={path}")
        return
    with closing(sqlite3.connect(path)) as copy:
        connection.connection.backup(copy)


def _load(path: Path) -> None:
    if connection.vendor == "postgresql":
        options = ("--single-transaction", "--no-owner", "--no-privileges")
        _postgres("pg_restore", *options, f"--dbname={connection.settings_dict['NAME']}", str(path))
        return
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as copy:
        copy.backup(connection.connection)


def _copy_artifacts(source: Path, destination: Path) -> None:
    for file in source.glob("*/*.gz"):
        copy = destination / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copyfile(file, copy)
        except FileNotFoundError:
            continue  # Retention has just deleted it.


def _postgres(program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise InputError(f"{program} is not on PATH; install PostgreSQL's client programs")
    # In the environment, the password stays out of process lists.
    given = connection.settings_dict
    login = {variable: str(given[key]) for key, variable in _LIBPQ.items() if given.get(key)}
    tls = {f"PG{key.upper()}": value for key, value in given["OPTIONS"].items() if "ssl" in key}
    done = subprocess.run(
        [program, *arguments],
        env={**variables.inherited(), **login, **tls},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise UlpgateError(done.stderr.partition("\n")[0] or f"{program} failed")
