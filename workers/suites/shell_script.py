"""Reads a command suite's shell script, to tell what its one exit code can and cannot show.

The shell stops at the first step that fails: in `a && b`, in a list of lines, and in a loop. So a
test that is red on the target branch can keep later steps from ever running.
"""

import re
from dataclasses import dataclass
from pathlib import Path

_TESTS_NOTHING = re.compile(
    r"(echo|exit|rm|ls|cat|tail|cp|mv|cd|kill|done|fi|}|#.*|)(\s|$)|\w+=\S*$"
)
_SHORT_CIRCUIT = "ulpgate: the command ended before its last step"


@dataclass(frozen=True)
class ShellScript:
    text: str
    result_file: str = ""
    """One that it wrote. A step that names it, as `--junitxml=out.xml` does, runs tests."""
    writes_several: bool = False
    """Whether any file of that type may hold results, as `--gtest_output=xml:out/` gives."""

    @property
    def with_early_exit_marker(self) -> str:
        """The script to run. `sh -e` goes on past `a && b` only if `a` failed, and can say so."""
        last_list = re.split(r";|\n", self.text.strip())[-1]
        if "&&" not in last_list or "set +e" in self.text:
            return self.text
        return f"{self.text}\ns=$?; [ $s = 0 ] || echo '{_SHORT_CIRCUIT}' >&2; exit $s"

    @property
    def can_hide_a_failure(self) -> bool:
        """After `a | tee`, `a || true` or `a && b; c`, exit code 0 does not show that `a` lived."""
        return bool(re.search(r"\||set \+e|&&.*[;\n]", self.text.strip()))

    @property
    def goes_on_after_tests(self) -> bool:
        """Whether a failed test leaves the exit code to the steps after it."""
        are_guarded = self._test_steps and all("|" in step for step in self._test_steps)
        return "set +e" in self.text or bool(are_guarded)

    def has_later_check(self, log: str) -> bool:
        """Whether the tests are followed by a step whose only result is the exit code."""
        if not self._test_steps:
            return _SHORT_CIRCUIT in log and not _TESTS_NOTHING.match(self._steps[-1])
        if self.goes_on_after_tests and self._steps[-1].startswith("exit $"):
            return False  # It has kept the tests' own exit code.
        after = self._steps[::-1].index(self._test_steps[-1])
        return not all(map(_TESTS_NOTHING.match, self._steps[len(self._steps) - after :]))

    def may_have_skipped_tests(self, files_written: int) -> bool:
        is_loop = "done" in self._steps and not self.goes_on_after_tests
        return is_loop or files_written < len(self._test_steps)

    @property
    def _steps(self) -> list[str]:
        return [step.strip() for step in re.split(r"&&|;|(?<!\\)\n", self.text.strip())]

    @property
    def _test_steps(self) -> list[str]:
        file = Path(self.result_file)
        kind = re.escape(file.suffix.lstrip("."))
        named = rf"(?<!\*)[.=]{kind}\b" if self.writes_several else re.escape(file.name)
        return [s for s in self._steps if kind and re.search(named, s) and not s.startswith("rm ")]
