"""Reads a command suite's shell script, to tell what its one exit code can and cannot show.

The shell stops at the first step that fails: in `a && b`, in a list of lines, and in a loop. So a
test that is red on the target branch can keep later steps from ever running.
"""

import re
from dataclasses import dataclass
from pathlib import Path

_TESTS_NOTHING = re.compile(r"(echo|exit|rm|ls|cat|cp|mv|done|fi|\w+=\S*|#.*|)(\s|$)")


@dataclass(frozen=True)
class Script:
    text: str
    result_file: str
    """One that it wrote. A step that names its type, as `--junitxml=b.xml` does, runs tests."""

    @property
    def can_hide_a_failure(self) -> bool:
        """After `a | tee`, `a || true` or `a && b; c`, exit code 0 does not show that `a` lived."""
        return bool(re.search(r"\||set \+e|&&.*[;\n]", self.text.strip()))

    @property
    def goes_on_after_tests(self) -> bool:
        """Whether a failed test leaves the exit code to the steps after it."""
        return "set +e" in self.text or all("|" in step for step in self._test_steps)

    @property
    def has_later_check(self) -> bool:
        """Whether the tests are followed by a step whose only result is the exit code."""
        if not self._test_steps:
            return False
        after = self._steps[::-1].index(self._test_steps[-1])
        return not all(map(_TESTS_NOTHING.match, self._steps[len(self._steps) - after :]))

    def may_have_skipped_tests(self, files_written: int) -> bool:
        is_loop = "done" in self._steps and not self.goes_on_after_tests
        return is_loop or files_written < len(self._test_steps)

    @property
    def _steps(self) -> list[str]:
        return [step.strip() for step in re.split(r"&&|;|(?<!\\)\n", self.text)]

    @property
    def _test_steps(self) -> list[str]:
        kind = re.escape(Path(self.result_file).suffix.lstrip("."))
        naming = (step for step in self._steps if kind and re.search(rf"[.=]{kind}\b", step))
        return [step for step in naming if not re.search(r"^rm |\*", step)]
