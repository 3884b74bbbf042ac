"""The manual's guides do what they show, when followed in one shell from top to bottom.

A block that starts with `# NAME` is a file. In a `console` block, `$` starts a command, and the
lines below it must be among those that it prints, in that order. `…` stands for any text.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repo import AUTHOR
from tests.support.services import free_port

DOCS = Path(__file__).parents[2] / "docs"
EXIT_CODES = {"PASSED": 0, "BLOCKED": 1}
STOP_THE_SITE = "trap 'kill $(jobs -p) 2> /dev/null; wait' EXIT"


def steps(page):
    """Each step as a shell command, with the lines that the page shows for it."""
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, *shown = step.splitlines()
                yield command, shown
        else:
            name = re.match(r"# (\S+)\n", text)[1]
            yield f"printf %s {shlex.quote(text)} > {name}", []


def follow(commands, folder):
    """Run the commands in an empty folder, and give each one's output and exit code."""
    script = [STOP_THE_SITE]
    for number, command in enumerate(commands):
        script.append(f"{{ {command}\n}} > ../{number}.out 2>&1; echo $? > ../{number}.code")
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder),
        "LANG": "C.UTF-8",
    }
    (work := folder / "work").mkdir()
    subprocess.run(["bash", "-c", "\n".join(script)], cwd=work, env=variables | AUTHOR)
    for number in range(len(commands)):
        yield (folder / f"{number}.out").read_text(), int((folder / f"{number}.code").read_text())


@pytest.mark.parametrize("guide", ["gate-a-runtime", "gate-a-model", "use-your-own-ci"])
def test_a_guide_gives_the_verdicts_that_it_shows(guide, tmp_path):
    page = (DOCS / f"{guide}.md").read_text().replace("8000", str(free_port()))
    commands, shown = zip(*steps(page), strict=True)
    verdicts = []
    for command, lines, (printed, code) in zip(
        commands, shown, follow(commands, tmp_path), strict=True
    ):
        remaining = iter(printed.splitlines())
        for line in lines:
            pattern = ".*".join(map(re.escape, line.split("…")))
            assert any(re.fullmatch(pattern, each) for each in remaining), f"{line}\n\n{printed}"
        verdict = next((word for word in EXIT_CODES for line in lines if line.startswith(word)), "")
        assert code == EXIT_CODES.get(verdict, 0), f"{command}\n\n{printed}"
        verdicts += [verdict] if verdict else []
    assert verdicts == ["BLOCKED", "PASSED"]
