"""A wrong ulpgate.toml gets one line that names the key."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ulpgate.config.ulpgate_toml import parse
from ulpgate.errors import InputError

ACCURACY = '[suites.accuracy]\nmodels = ["distilgpt2_fp16"]\n'


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[suites", "not valid TOML"),
        ("[suite.verify]", "suite: unknown key; did you mean 'suites'?"),
        (
            "[suites.accuracy]\nmodel = []",
            "suites.accuracy.model: unknown key; did you mean 'models'?",
        ),
        ('[suites.accuracy]\nmodels = "a.onnx"', "suites.accuracy.models: should be a list"),
        (
            '[suites.accuracy]\nmodels = ["distilgpt2"]',
            "models[0]: 'distilgpt2' is not in the catalogue",
        ),
        ('[suites.accuracy]\nmodels = ["resnet"]', "For a folder, write 'resnet/'"),
        ('[suites.accuracy]\nmodels = ["../a.onnx"]', "must be a path inside the repository"),
        ('[suites.accuracy]\nmodels = ["a/m.onnx", "b/m.onnx"]', "two models are called 'm'"),
        (ACCURACY + "tolerance = { rms = 1, atol = 1 }", "tolerance: choose one rule"),
        (ACCURACY + "timeout = nan", "suites.accuracy.timeout: should be a finite number"),
        (ACCURACY + 'targets = ["gpu"]', "there is no [targets.gpu]"),
        (ACCURACY + 'after = ["accuracy"]', "would wait for itself"),
        ('[suites.verify]\ndtypes = ["f64"]', "suites.verify.dtypes[0]: should be 'f32'"),
        ("targets.cpu.env.FUSE = 1", "targets.cpu.env.FUSE: should be a valid string"),
        ('targets.cpu.env."-i" = ""', "targets.cpu.env: '-i' must be letters"),
        ('targets.cpu.env.ULPGATE_ENV = ""', "ULPGATE_ENV is ulpgate's to set"),
        ('targets.cpu.env.A = "\\u0000"', "A holds a NUL"),
        ("targets.cpu.options.session.x = 1", "options: ONNX Runtime takes no list"),
        ('targets.a = { runtime = "a:b", options.x = [[nan]] }', "targets.a.options.x"),
        ('targets.a = { runtime = "a:b", options.x.y = 1979-05-27 }', "targets.a.options.x"),
        ("[suites.unit]", "suites.unit: give it a `command`, or a `kind`"),
        ('[[triage]]\npattern = "(?=a)"\ncategory = "crash"', "triage[0].pattern: not a regular"),
    ],
)
def test_a_mistake_is_named(text, says):
    with pytest.raises(InputError) as caught:
        parse(text.encode())
    assert says in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_means_the_same(encoding):
    assert parse(ACCURACY.replace("\n", "\r\n").encode(encoding)) == parse(ACCURACY.encode())


KEYS = st.sampled_from(["kind", "models", "command", "after", "targets", "tolerance", "batch"])
VALUES = st.sampled_from(
    ["1", "[]", "[[]]", '""', '["x"]', "{}", "[{}]", "[{path=1}]", "1979-05-27"]
)


@given(
    st.sampled_from(["accuracy", "verify", "x"]),
    st.dictionaries(KEYS, VALUES),
    st.binary(max_size=4),
)
def test_nothing_raises_another_error(suite, entries, junk):
    lines = [f"[suites.{suite}]", *(f"{key} = {value}" for key, value in entries.items())]
    for content in ("\n".join(lines).encode(), junk):
        try:
            assert parse(content).targets
        except InputError as error:
            assert str(error).startswith("ulpgate.toml: ")
