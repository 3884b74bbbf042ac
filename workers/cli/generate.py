"""`ulpgate generate`: the generated suite's graphs, as folders for another test runner."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from ulpgate.cli.console import output
from ulpgate.errors import InputError, UlpgateError
from ulpgate.wording import count
from workers.cli.activity import activity
from workers.generator import folders, generation, patterns
from workers.generator.examples import Flaw
from workers.generator.selection import Selection


def generate(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Where to write a folder for each graph.")
    ],
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The suite's seed.")] = 0,
    case: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Write only these, such as 'Pad.*'. Repeat for more."),
    ] = None,
    pattern: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A file of your own patterns. Repeat for more."),
    ] = None,
) -> None:
    """Write the generated suite's graphs and their answers, in ONNX's test-data layout."""
    selection = Selection([glob.removeprefix("generated/") for glob in case or ["*"]])
    own = {str(file): patterns.read(file, str(file)) for file in pattern or ()}
    sources = {
        name: each for name, each in generation.sources(own).items() if selection.wants_family(name)
    }
    written, dropped, faults = 0, Counter[Flaw](), []
    with activity("generating") as announce:
        for family in generation.families(sources, seed):
            announce(f"writing {family.name}")
            dropped += family.dropped
            if family.fault:
                faults.append(f"{family.name}: {family.fault}")
            for example in filter(selection.wants, family.examples.values()):
                try:
                    folders.write(example, folder)
                except OSError as error:
                    raise InputError(f"{folder}: {error.strerror}") from error
                written += 1
    if faults:
        raise UlpgateError(
            f"wrote {count(written, 'graph')}, but could not make the rest of {'; '.join(faults)}"
        )
    if selection.unmatched:
        raise InputError(f"--case {min(selection.unmatched)}: seed {seed} gives no such graph")
    reasons = (f"{dropped[flaw]:,} {flaw}" for flaw in (Flaw.ILL_CONDITIONED, Flaw.OPEN))
    output.print(
        f"Wrote {count(written, 'graph')}. Dropped {' and '.join(reasons)}.", soft_wrap=True
    )
