"""The published schema and the manual say what the parser does."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from ulpgate.config import json_schema, ulpgate_toml
from ulpgate.config.fields import Section
from ulpgate.config.sections import Config
from ulpgate.errors import InputError

DOCS = Path(__file__).parents[3] / "docs"
MANUAL = (DOCS / "configuration.md").read_text()
PUBLISHED = (DOCS / "ulpgate.schema.json").read_text()
EXAMPLES = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
GOOD = [
    "",
    "[suites.verify]",
    "[suites.upload]",
    "suites.accuracy.models = ['distilgpt2_fp16', 'a.onnx', {path = 'b'}, {name='c', path='c'}]",
    "suites.accuracy.models = [{name = 'distilgpt2_fp16', tolerance = {budget = 2}}]",
    "suites.accuracy = {command = 'make'}",
    "suites.accuracy = {kind = 'verify'}",
    "suites.fast = {kind = 'performance', models = ['a.onnx']}",
    "coverage.target = 'base'",
    "suites.accuracy.models = ['zoo/*', {path = 'a', inputs = ['x', 'z'], expected = ['y', 'w']}]",
    "suites.accuracy.models = [{hub = 'a/b', file = 'm', revision = 'abc1234', inputs = 'x'}]",
    "suites.accuracy.models = [{path='a', reference = {hub='a/b', file='m', revision='abc1234'}}]",
]
BAD = [
    "suits = {}",
    "[suites.unit]",
    "[suites.command]",
    "suites.fast.models = ['a.onnx']",
    "suites.'two words'.command = 'make'",
    "suites.accuracy.models = []",
    "suites.accuracy.models = ['distilgpt3']",
    "suites.accuracy.models = [{}]",
    "suites.accuracy.models = [{name = 'distilgpt2_fp16', inputs = 'a.npz'}]",
    "suites.accuracy.models = [{hub = 'a/b', file = 'm.onnx'}]",
    "suites.quality.models = [{path = 'm.onnx', data = 'd.npz', task = 'ranking'}]",
    "suites.quality.models = [{path = 'm.onnx', task = 'embedding'}]",
    "suites.verify.dtypes = ['f64']",
    "suites.verify.batch = [1]",
    "targets.cpu.threads = 0",
    "nightly = '25:00'",
]


def fits_the_schema(text):
    return Draft202012Validator(json.loads(PUBLISHED)).is_valid(tomllib.loads(text))


def sections(kind=Section):
    for each in kind.__subclasses__():
        yield each
        yield from sections(each)


def test_the_published_schema_is_current():
    Draft202012Validator.check_schema(json.loads(PUBLISHED))
    mend = "run: python -m ulpgate.config.json_schema > docs/ulpgate.schema.json"
    assert json_schema.text() == PUBLISHED, mend


@pytest.mark.parametrize("text", GOOD + EXAMPLES, ids=lambda text: text[:40])
def test_both_accept(text):
    assert isinstance(ulpgate_toml.parse(text.encode()), Config)
    assert fits_the_schema(text)


@pytest.mark.parametrize("text", BAD)
def test_both_refuse(text):
    with pytest.raises(InputError):
        ulpgate_toml.parse(text.encode())
    assert not fits_the_schema(text)


def test_the_manual_has_every_key_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", MANUAL, re.MULTILINE)
    for section in sections():
        for key, field in section.model_fields.items():
            default = list(field.default) if isinstance(field.default, tuple) else field.default
            if key == "kind" or not isinstance(default, str | int | float | list):
                assert key in dict(rows), key
            else:
                assert (key, f"`{json.dumps(default)}`") in rows
