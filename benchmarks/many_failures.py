"""Measures one upload of 20,000 different failures with their logs, until it is judged.

Each is a pytest report: a test's source, its frames, an error of its own and the runtime's log.
With `--no-repeats`, no line of any report is the same as another.
"""

import argparse
import random
import time
from xml.sax.saxutils import escape

from benchmarks.rig import cpu_seconds, deployed, family, high_water_mark, until_judged, upload
from tests.support.payloads import sha

OPERATORS = ("Conv", "MatMul", "Softmax", "LayerNormalization", "Gather", "Resize", "ReduceMean")
PASSES = ("fold_constants", "fuse_pointwise", "eliminate_copies", "assign_layouts", "schedule")
ERRORS = (
    "RuntimeError: [ONNXRuntimeError] : 1 : FAIL : {op} node '{word}' has rank {n}, kernel {word}",
    "AssertionError: Not equal to tolerance rtol=0.001\nE   Mismatched elements: {n} / 802816",
    "ValueError: cannot broadcast the {word} of {op} from shape ({n}, 64) to (3, {n})",
    "NotImplementedError: {op} with the attribute {word} is not supported",
    "KeyError: '{word}'",
)
SOURCE = """\
model = <Model {word} at 0x7f{n:010x}>, shape = (1, {n}, 56, 56), dtype = 'float16'

    @pytest.mark.parametrize("shape", SHAPES)
    @pytest.mark.parametrize("dtype", ["float32", "float16"])
    def test_{test}(model, shape, dtype):
        inputs = random_inputs(model, shape, dtype, seed=SEED_{test})
        expected = reference.run(model, inputs)
        program = compiler.compile(model, target=TARGET, fast_math=False)
>       actual = program.run(inputs)

tests/ops/test_{test}.py:41:
"""
FRAME = """\
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

self = <compiler.passes.{name}.Pass object at 0x7f{n:010x}>, graph = <Graph of {n} nodes>

    def {name}(self, graph: Graph, options: Options | None = None) -> Graph:
        \"\"\"Apply {name} to each node, in topological order.\"\"\"
        for node in graph.topological_order(include_subgraphs=True):
            if self.matches_{name}(node, options or self.default_options):
>               graph = self.rewrite_{name}(graph, node)

compiler/passes/{name}.py:118: in {name}
"""
LOGGED = "2026-01-05 10:{n:02}:07.{ms:03} [I:compiler, {name}.cc:88] {op}_{word} took {ms} us\n"


def report(number, no_repeats):
    draw = random.Random(number)
    word = "".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=9))
    own = {"word": word, "op": draw.choice(OPERATORS), "test": f"group_{number // 50}"}
    text = SOURCE.format(n=draw.randrange(4096), **own)
    text += "".join(FRAME.format(name=name, n=draw.randrange(2**20)) for name in PASSES)
    text += f"E   {draw.choice(ERRORS).format(n=draw.randrange(1, 4096), **own)}\n"
    text += "----------------------------- Captured stderr call -----------------------------\n"
    for name in draw.choices(PASSES, k=8):
        text += LOGGED.format(name=name, n=draw.randrange(60), ms=draw.randrange(1000), **own)
    if number % 100 == 0:
        text += "\N{COLLISION SYMBOL}\n"  # With one, Python keeps four bytes for each character.
    if no_repeats:
        text = "\n".join(line and f"{line} {word[:4]}" for line in text.split("\n"))
    return text


def junit(count, failure=None):
    """`failure` gives the text of a case's failure from its number. Without it, all pass."""
    cases = (
        f'<testcase classname="tests.ops.test_group_{number // 50}" name="test_shape[{number}]">'
        + (f"<failure>{escape(failure(number))}</failure>" if failure else "")
        + "</testcase>"
        for number in range(count)
    )
    return f"<testsuite>{''.join(cases)}</testsuite>".encode()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--failures", type=int, default=20_000)
    parser.add_argument("--no-repeats", action="store_true")
    parser.add_argument("--embedded", action="store_true", help="SQLite and the file broker")
    options = parser.parse_args()
    body = junit(options.failures, lambda number: report(number, options.no_repeats))
    with deployed(options.embedded) as site:
        site.add_project()
        server, site.http.timeout = site.serve(), 600
        upload(site, junit(options.failures), sha("base"), "unit", branch="main")
        until_judged(site, f"commits/{sha('base')}")

        before, started = cpu_seconds(server), time.perf_counter()
        upload(site, body, sha("head"), "unit", pr=1, base=sha("base"))
        stored = time.perf_counter() - started
        verdict = until_judged(site, "pulls/1")
        judged = time.perf_counter() - started
        assert len(verdict["findings"]) == options.failures, verdict["reason"]
        print(
            f"{options.failures:,} failures, {len(body) / 2**20:.0f} MiB: stored after "
            f"{stored:.1f} s, and judged after {judged:.1f} s (target 25); "
            f"{cpu_seconds(server) - before:.1f} s of ulpgate's CPU"
        )
        peaks = ", ".join(f"{high_water_mark(each) / 1e6:.0f}" for each in family(server))
        print(f"peak memory by process: {peaks} MB (target 400 for the largest)")


if __name__ == "__main__":
    main()
