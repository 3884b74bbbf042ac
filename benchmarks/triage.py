"""Measures `ulpgate triage` on 200 MB logs of several shapes, and one call on a short text."""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ulpgate.triage import triage
from ulpgate.triage.rulebook import built_in_rules

SIZE = 200_000_000
CHUNK = 1_000_000
CAUSE = "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB"
RANDOM = random.Random(0)
RULE_WORDS = sorted(
    {word for rule in built_in_rules() for word in re.findall(r"[A-Za-z_]{2,}", rule.pattern)}
)


def repeated(text: str) -> Callable[[], str]:
    return lambda: text * (CHUNK // len(text))


def rule_words() -> str:
    return "".join(RANDOM.choices([f"{word} " for word in RULE_WORDS], k=CHUNK // 8))


# name: (a megabyte of it, encoding, whether the cause in its middle is the only right answer)
SHAPES: dict[str, tuple[Callable[[], str], str, bool]] = {
    "CI output": (
        repeated("2026-01-05T10:00:00.1234567Z \x1b[32mnode 17\x1b[0m: conv, 1x64x56x56, 0.2 ms\n"),
        "utf-8",
        True,
    ),
    "a harmless error on every line": (
        repeated("[E:onnxruntime:Default, env.cc:1 Main] pthread_setaffinity_np failed for 7\n"),
        "utf-8",
        True,
    ),
    "one line": (repeated("0.125, -3.5, "), "utf-8", True),
    "one progress bar": (repeated("\r 41%|████      | 41/100"), "utf-8", True),
    "one character a line": (repeated("x\n"), "utf-8", True),
    "UTF-16": (repeated("node 17: conv, 1x64x56x56, 0.2 ms\r\n"), "utf-16-le", True),
    "the rules' own words, shuffled": (rule_words, "utf-8", False),
    "random bytes": (lambda: RANDOM.randbytes(CHUNK).decode("latin-1"), "latin-1", False),
}
JUNIT = "org.opentest4j.AssertionFailedError: expected: <3> but was: <4>\n" + (
    "\tat org.example.ShapeTest.rank(ShapeTest.java:27)\n" * 10
)


def write(path: Path, chunk: Callable[[], str], encoding: str) -> None:
    with path.open("wb") as file:
        for size in (SIZE // 2, SIZE):
            while file.tell() < size:
                file.write(chunk().encode(encoding))
            if size < SIZE:
                end = "\n" if chunk().endswith("\n") else " "
                file.write(f" {CAUSE}{end}".encode(encoding))


def measure(path: Path) -> tuple[float, float, float, str]:
    """Wall seconds, CPU seconds, peak megabytes and the answer."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "ulpgate", "triage", str(path), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        answer = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    cpu = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - start, cpu, usage.ru_maxrss / 1000, answer


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.log"
        for name, (chunk, encoding, has_one_answer) in SHAPES.items():
            write(path, chunk, encoding)
            wall, cpu, peak, answer = measure(path)
            found = f"cause found: {CAUSE in answer}" if has_one_answer else ""
            print(f"{name:32} {wall:5.1f} s wall {cpu:5.1f} s CPU {peak:4.0f} MB  {found}")
    triage(JUNIT)
    start = time.process_time()
    for _ in range(5000):
        triage(JUNIT)
    print(f"an 11-line JUnit failure: {(time.process_time() - start) / 5000 * 1e6:.0f} us CPU")


if __name__ == "__main__":
    main()
