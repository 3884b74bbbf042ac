"""What holds for every format: detection, encodings, exit codes, limits and bad input."""

import gzip
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ulpgate.importers.examples import FILES, JUNIT, LCOV, ORT_CSV
from ulpgate import importers
from ulpgate.config.sections import TriageRule
from ulpgate.errors import InputError
from ulpgate.importers import MAX_BYTES, RUN_CASE, TooLargeError
from ulpgate.importers.formats.registry import FORMATS, NAMES
from ulpgate.messages.upload_limits import MAX_LOG

PASSING = '<testsuite><testcase name="a"/></testsuite>'
SAVED_AS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252", "replace"),
    "blank lines": lambda text: f"\n\n{text}\n\n",
}


def test_there_is_an_example_of_every_format():
    examples = [example.split()[0] for example in FILES]
    assert sorted([*examples, "log"]) == sorted(format.name for format in FORMATS)


@pytest.mark.parametrize("format", FILES)
def test_a_format_is_detected_however_it_was_saved(read, format):
    plain = read(FILES[format])
    assert plain.format == format.split()[0]
    assert read(FILES[format], format=plain.format) == plain
    for way, save in SAVED_AS.items():
        assert read(save(FILES[format])) == plain, way


def test_tests_and_coverage_come_in_one_upload():
    shard = LCOV.replace("DA:2,0", "DA:2,1")
    files = [("a.xml", JUNIT), ("1.info", LCOV), ("2.info", shard), ("none.xml", "<testsuite/>")]
    report = importers.read([(name, text.encode()) for name, text in files])
    assert (report.format, len(report.results)) == ("junit+lcov", 3)
    assert (report.coverage.lines, report.coverage.covered) == (3, 2)
    assert report.notes == ("none.xml: holds no results",)


def test_cobertura_counts_each_line_of_a_class_once(read):
    file = read(FILES["cobertura"]).coverage.files["src/a.py"]
    assert (file.covered, file.missed) == ((1, 2), (3,))


def test_cobertura_falls_back_on_the_lines_of_methods(read):
    method = '<methods><method><lines><line number="4" hits="1"/></lines></method></methods>'
    report = read(f'<coverage><class filename="a.cc">{method}</class></coverage>')
    assert report.coverage.files["a.cc"].covered == (4,)


def test_a_failed_runs_log_is_triaged_by_the_projects_rules(only):
    rule = TriageRule(pattern="licence server", category="environment")
    result = only("starting\nthe licence server is asleep\n", exit_code=1, rules=[rule])
    assert (result.case, result.outcome) == (RUN_CASE, "error")
    assert (result.cause.category, result.cause.line_number) == ("environment", 2)


@pytest.mark.parametrize(
    ("content", "exit_code", "is_added"),
    [
        (PASSING, 0, False),
        (PASSING, 1, True),
        (JUNIT, 1, False),
        (JUNIT, 139, True),
        (JUNIT[:-30], 1, True),
        ('{"benchmarks": [', 1, True),
        ("", 1, True),
    ],
)
def test_an_exit_code_that_no_result_explains_is_an_error(read, content, exit_code, is_added):
    results = read(content, exit_code=exit_code).results
    assert [r.outcome for r in results if r.case == RUN_CASE] == ["error"] * is_added


def test_an_exit_code_alone_passes_only_when_asked_to(read, only):
    assert only("all good", format="log", exit_code=0).outcome == "passed"
    with pytest.raises(InputError, match="not in a known format"):
        read("all good", exit_code=0)


def test_a_huge_log_is_kept_around_its_cause(only):
    filler = "step done\n" * (MAX_LOG // 8)
    result = only(f"{filler}ValueError: bad axis\n{filler}", exit_code=1)
    assert len(result.log) == MAX_LOG
    assert result.log.split("\n")[result.cause.line_number - 1] == "ValueError: bad axis"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "results: the file is empty"),
        ("<testsuites/>", "holds no results"),
        ('{"benchmarks": []}', "holds no results"),
        ("<coverage/>", "holds no results"),
        ("<testsuite>\n<testcase name='a'>", "results, line 2: not well-formed XML"),
        ('<!DOCTYPE a [<!ENTITY x "y">]><testsuite name="&x;"/>', "entities are not allowed"),
        ('{"benchmarks": [\n{"name": }]}', "not valid JSON: .* line 2"),
        ('{"benchmarks": [{"name": "a", "real_time": "fast"}]}', "benchmarks.0.real_time"),
        ('[{"name": " ", "value": 1}]', "result 1 has no name"),
        ('{"a": 1}\n\n{"a": 2}\n{"a": \n', "line 4: not valid JSON"),
        ("[" * 5000, "recursion limit"),
        ("SF:a.c\nDA:1,1\nDA:x,1\n", "line 3: DA must be"),
        ("SF:a.c\nDA:1,1\n", "line 2: cut short"),
        (ORT_CSV[:-9], "line 3: 8 cells, but the header has 9"),
        (ORT_CSV.replace("2.50", "fast"), "line 2: average_latency_ms: 'fast' is not a number"),
        (gzip.compress(JUNIT.encode(), mtime=0)[:-20], "damaged gzip"),
        (b"PK\x03\x04", "a zip archive"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_names_the_file_the_place_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content)
    assert str(refusal.value).startswith("results")


@pytest.mark.parametrize(
    "content",
    [
        {"results": [{"model": "unet", "score": 3}]},
        {"benchmarks": [{"metadata": {"name": "unet"}, "runs": []}]},
        {"unet": {"speed": {"value": 3}, "device": "cpu"}},
        '{"step": 1, "loss": 0.5}\n{"step": 2, "loss": 0.4}\n',
        '<coverage generated="1"><project><file name="a.c"/></project></coverage>',
        '<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"/>',
        "model,ms\nunet,3\n",
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_unknown_file_is_told_the_ways_in(read, content):
    with pytest.raises(InputError, match=r"not in a known format.*JUnit.*name, value and unit"):
        read(content)


def test_limits(read):
    bomb = gzip.compress(bytes(2**20)) * (MAX_BYTES // 2**20 + 1)
    metrics = {"a": {f"m{n}": {"value": 1} for n in range(201)}}
    for content, message in [
        (bomb, "MiB unpacked"),
        ("<testsuite>" * 300, "nested"),
        ("[" + "{}," * 3_000_000, "values"),
        (metrics, "metrics"),
    ]:
        with pytest.raises(TooLargeError, match=message):
            read(content, exit_code=1)


def test_names_are_storable_and_stay_distinct(read):
    names = ["a\0b", "x" * 9000 + "1", "x" * 9000 + "2"]
    cases = [result.case for result in read([{"name": n, "value": 1} for n in names]).results]
    assert len(set(cases)) == 3
    assert all("\0" not in case and len(case) <= 500 for case in cases)


def reads_or_refuses(data, format=None, exit_code=None):
    try:
        report = importers.read([("f", data)], format=format, exit_code=exit_code)
    except InputError as error:
        assert "\n" not in str(error)
        return
    assert report.results or report.coverage.lines
    assert len({result.case for result in report.results}) == len(report.results)
    for result in report.results:
        assert "\\u0000" not in result.model_dump_json().replace("\\\\", "")
        assert result.cause or not result.outcome.is_failure


SPLICES = st.text(max_size=4) | st.sampled_from(
    ["NaN", "-inf", "1e999", "9" * 5000, "\\u0000", "\\ud800", "null", "[]", '""', "&#0;", "²", "٣"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", "passed", "ms"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                [
                    "benchmarks",
                    "results",
                    "name",
                    "value",
                    "unit",
                    "case",
                    "outcome",
                    "metrics",
                    "stats",
                    "",
                ]
            ),
            inner,
            max_size=4,
        )
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("format", FILES)
@settings(max_examples=60)
@given(data=st.data(), forced=st.booleans(), exit_code=st.sampled_from([None, 0, 1, -11]))
def test_a_damaged_file_is_read_or_refused(format, data, forced, exit_code):
    text = FILES[format]
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        text = text[:start] + data.draw(SPLICES) + text[start + data.draw(st.integers(0, 12)) :]
    reads_or_refuses(text.encode(), format.split()[0] if forced else None, exit_code)


@settings(max_examples=200)
@given(
    st.binary() | JSON.map(lambda value: json.dumps(value).encode()),
    st.none() | st.sampled_from(NAMES),
)
def test_anything_is_read_or_refused(data, format):
    reads_or_refuses(data, format)


def test_inspect(tmp_path):
    def inspect(*words):
        command = [sys.executable, "-m", "ulpgate", "inspect", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    (tmp_path / "a.xml").write_text(JUNIT.replace("gemm", "[bold]"))
    (tmp_path / "a.info").write_text(LCOV)
    shown = json.loads(inspect("a.*", "--json").stdout)
    assert [result["outcome"] for result in shown["results"]] == ["passed", "failed", "skipped"]
    assert shown["coverage"] == {"files": 1, "lines": 3, "covered": 1}
    assert "ops.[bold]" in inspect("a.xml").stdout
    absent = inspect("b.xml")
    assert (absent.returncode, absent.stderr) == (2, "error: b.xml: no such file\n")
