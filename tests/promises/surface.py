"""The public surface as one fact a line. Run this module to record an addition."""

import json
import os
from pathlib import Path

import django
import typer

from ulpgate import cli
from ulpgate.config import json_schema

SNAPSHOT = Path(__file__).with_name("surface.txt")
RELEASED = Path(__file__).with_name("surfaces")
"""The snapshot as each release left it. These are never rewritten."""
PROSE = {"description", "title", "summary", "operationId", "tags", "examples", "info"}


def facts():
    from dashboard.api.routes import api

    openapi = json.loads(json.dumps(api.get_openapi_schema(path_prefix="/api/v1/")))
    found = [*_leaves("api", openapi), *_leaves("config", json.loads(json_schema.text()))]
    root = typer.main.get_command(cli.app)
    for name in cli.COMMANDS:
        found += _flags(
            f"ulpgate {name}", root.resolve_command(root.context_class(root), [name])[1]
        )
    return sorted(set(found))


def _leaves(path, value, are_names=False):
    if isinstance(value, dict):
        for key, inner in value.items():
            if are_names or key not in PROSE:
                yield from _leaves(f"{path} {key}", inner, key == "properties" and not are_names)
    elif isinstance(value, list):
        for inner in value:
            name = inner.get("name") if isinstance(inner, dict) else None
            yield from _leaves(f"{path} {name}" if isinstance(name, str) else path, inner)
    else:
        yield f"{path} = {json.dumps(value)}"


def _flags(path, command):
    yield path
    for parameter in command.params:
        traits = [*parameter.opts, "required" * parameter.required, parameter.envvar]
        yield " ".join(filter(None, [path, *traits]))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _flags(f"{path} {name}", inner)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    django.setup()
    SNAPSHOT.write_text("\n".join(facts()) + "\n")
