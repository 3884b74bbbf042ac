"""Scores triage on the project's labelled logs, or on a file of your own in the same form.

python -m benchmarks.score_triage [FILE]
"""

import argparse
from pathlib import Path

from tests.ulpgate.triage.labelled import FILE, labelled_logs
from ulpgate.triage import triage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=FILE)
    logs = labelled_logs(parser.parse_args().file)
    right_lines = right = 0
    for log in logs:
        cause = triage("\n".join(log.lines), log.exit_code)
        right_lines += cause.line_number == log.line_number
        if (cause.category, cause.line_number) == (log.category, log.line_number):
            right += 1
        else:
            print(f"{log.name}: {cause.category}: {cause.summary}")
    print(f"of {len(logs)} logs, {right_lines} have the right line, and {right} its category too")


if __name__ == "__main__":
    main()
