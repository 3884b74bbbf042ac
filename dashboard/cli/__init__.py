"""The subcommands that need the database."""

import django
from django.core.management import call_command
from django.db import DatabaseError, connection
from filelock import FileLock

from ulpgate import paths, variables
from ulpgate.errors import UlpgateError

ACTOR = "the command line"
"""Who an audit log says has acted."""


def open_database(migrate: bool = True) -> None:
    """Set Django up. No module with models can be imported before this."""
    variables.DJANGO_SETTINGS_MODULE.set("dashboard.settings")
    django.setup()
    if not migrate:
        return
    try:
        with FileLock(paths.home() / "migrate.lock"):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except DatabaseError as error:
        raise UlpgateError(f"the database: {str(error).splitlines()[0]}") from None
    connection.close()
