import pytest

from ulpgate.config.sections import Coverage, UploadSuite
from ulpgate.judge.suite import SuiteResults
from ulpgate.judge.verdicts import ExemptionTerms, judge
from ulpgate.messages.coverage import LineCoverage
from ulpgate.stats.coverage import compare
from ulpgate.stats.path_matching import match_paths


def coverage(covered, lines, path="/ci/repo/src/a.c"):
    return LineCoverage.of((path, line, line <= covered) for line in range(1, lines + 1))


def test_a_line_is_covered_if_any_shard_ran_it():
    merged = LineCoverage.merge([coverage(3, 4), coverage(1, 5), coverage(0, 2, "b.c")])
    assert (merged.lines, merged.covered) == (7, 3)
    assert LineCoverage.model_validate_json(merged.model_dump_json()) == merged


def test_project_and_patch_coverage():
    changed = {"src/a.c": {8, 9, 10, 50}, "README.md": {1}}
    summary = compare(coverage(8, 10), coverage(9, 10), changed, Coverage())
    assert (summary.head.percent, summary.head.misses, summary.base.hits) == (80, 2, 9)
    assert (summary.patch.lines, summary.patch.hits) == (3, 1)
    assert (summary.uncovered, summary.shortfall) == ({"src/a.c": (9, 10)}, "")


@pytest.mark.parametrize(
    ("policy", "base", "changed", "shortfall"),
    [
        (Coverage(target=80), None, None, ""),
        (
            Coverage(target=80.001),
            None,
            None,
            "Project coverage is 80.000%, below the target of 80.001%.",
        ),
        (
            Coverage(target="base"),
            coverage(9, 10),
            None,
            "Project coverage is 80.00%, below base's 90.00%.",
        ),
        (Coverage(target="base", threshold=10), coverage(9, 10), None, ""),
        (Coverage(target="base"), None, None, ""),
        (
            Coverage(patch=60),
            None,
            {"src/a.c": [8, 9]},
            "Patch coverage is 50.00%, below the target of 60.00%.",
        ),
        (Coverage(patch=60), None, {"src/a.c": [99]}, ""),
        (Coverage(patch=60), None, None, ""),
    ],
)
def test_the_policy(policy, base, changed, shortfall):
    summary = compare(coverage(8, 10), base, changed, policy)
    assert summary.shortfall == shortfall
    assert (summary.patch is None) is (changed is None)


@pytest.mark.parametrize(
    ("reported", "own", "matched"),
    [
        (["C:\\ci\\src\\a.c"], ["src/a.c"], ["src/a.c"]),
        (["../src/./a.c"], ["src/a.c"], ["src/a.c"]),
        (["/r/src/a.c", "/r/vendor/src/a.c"], ["src/a.c"], ["src/a.c", None]),
        (["/w1/src/a.c", "/w2/src/a.c"], ["src/a.c"], ["src/a.c", "src/a.c"]),
        (["/r/lib/a.c", "/r/src/b.c"], ["a.c"], [None, None]),
        (["/r/a.c", "/r/src/b.c"], ["a.c"], ["a.c", None]),
        (
            ["x.py", "sub/x.py"],
            ["a/x.py", "pkg/x.py", "pkg/sub/x.py"],
            ["pkg/x.py", "pkg/sub/x.py"],
        ),
        (["src/data.c"], ["src/a.c"], [None]),
    ],
)
def test_paths_match_across_roots(reported, own, matched):
    found = match_paths(reported, own)
    assert [found.get(path) for path in reported] == matched


def test_a_waiver_of_a_small_drop_does_not_cover_a_large_one():
    def verdict(hits, *exemptions):
        summary = compare(coverage(hits, 100), None, None, Coverage(target=80))
        return judge([SuiteResults("unit", "", UploadSuite(), coverage=summary)], exemptions)

    waiver = ExemptionTerms("unit", "waived", verdict(76).findings[0])
    assert [verdict(hits, waiver).state for hits in (75, 50)] == ["passed", "blocked"]
