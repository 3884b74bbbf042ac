"""Keeps each family's examples in the runner's cache, as making them costs more than a run."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from ulpgate import paths
from ulpgate.messages.base import digest
from ulpgate.stats.tolerance import Elementwise
from workers.generator import generation
from workers.generator.examples import Example, Flaw
from workers.generator.generation import Family, Source
from workers.host import harness
from workers.host.atomic import whole_file
from workers.host.failures import NoSignalError
from workers.probe import wire


def families(
    chosen: Mapping[str, Source], seed: int, own_patterns: Mapping[str, str]
) -> Iterator[Family]:
    """As `generation.families`, but only those that no earlier job has made are made."""
    folder = paths.cache() / "generated" / digest([harness.version(), seed, own_patterns])
    files = {name: folder / f"{digest(name)}.json" for name in chosen}
    absent = {name: source for name, source in chosen.items() if not files[name].exists()}
    with closing(generation.families(absent, seed)) as made:
        for name, source in chosen.items():
            if name in absent:
                yield _kept(next(made), files[name])
            else:
                yield _read(name, files[name]) or _kept(
                    generation.family(seed, name, source), files[name]
                )


def _kept(family: Family, file: Path) -> Family:
    if family.fault:
        return family
    record = {
        "dropped": family.dropped,
        "examples": [_encoded(example) for example in family.examples.values()],
    }
    with suppress(NoSignalError), whole_file(file) as stream:
        stream.write(json.dumps(record).encode())
    return family


def _read(name: str, file: Path) -> Family | None:
    try:
        record = json.loads(file.read_bytes())
        examples = {each["name"]: _decoded(each) for each in record["examples"]}
        return Family(name, examples, Counter({Flaw(k): n for k, n in record["dropped"].items()}))
    except (OSError, ValueError):
        return None


def _encoded(example: Example) -> dict[str, Any]:
    return {
        "name": example.name,
        "model": example.model.hex(),
        "inputs": {name: wire.encode(x) for name, x in example.inputs.items()},
        "expected": {name: wire.encode(x) for name, x in example.expected.items()},
        "limits": {name: astuple(limit) for name, limit in example.limits.items()},
    }


def _decoded(record: Mapping[str, Any]) -> Example:
    return Example(
        name=record["name"],
        model=bytes.fromhex(record["model"]),
        inputs={name: wire.decode(x) for name, x in record["inputs"].items()},
        expected={name: wire.decode(x) for name, x in record["expected"].items()},
        limits={name: Elementwise(*limit) for name, limit in record["limits"].items()},
    )
