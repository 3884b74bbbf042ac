"""The JSON Schema of ulpgate.toml: pydantic's, with the shorthands that the parser accepts.

python -m ulpgate.config.json_schema > docs/ulpgate.schema.json
"""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from ulpgate.config.catalogue import VARIANTS
from ulpgate.config.fields import IDENTIFIER, Section
from ulpgate.config.models import PATH_LIKE
from ulpgate.config.sections import FILE_NAME, Config

Schema = dict[str, Any]

_NAME = {"type": "string", "pattern": f"^{IDENTIFIER}$"}


class _ForToml(GenerateJsonSchema):
    """TOML has no null: a key is left out instead."""

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Schema:
        made = super().default_schema(schema)
        if made.get("default") is None or isinstance(made["default"], dict):
            made.pop("default", None)
        return made

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Schema:
        made = super().model_schema(schema)
        for name, description in _docstrings(schema["cls"]):
            made["properties"][name]["description"] = description
        return made


def _docstrings(model: type) -> Iterator[tuple[str, str]]:
    """Each field's docstring. Pydantic's `use_attribute_docstrings` would slow every start-up."""
    for section in (each for each in reversed(model.__mro__) if issubclass(each, Section)):
        (definition,) = ast.parse(inspect.getsource(section)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                    yield name, inspect.cleandoc(docstring)


def text() -> str:
    schema = Config.model_json_schema(schema_generator=_ForToml)
    _allow_model_shorthands(schema["$defs"])
    _allow_inferred_kinds(schema["properties"]["suites"])
    for table in ("suites", "targets"):
        schema["properties"][table]["propertyNames"] = _NAME
    whole = {"$schema": _ForToml.schema_dialect, **schema, "title": FILE_NAME}
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def _allow_model_shorthands(definitions: Schema) -> None:
    known = {"$ref": "#/$defs/CatalogueName"}
    definitions["CatalogueName"] = {"enum": list(VARIANTS)}
    hub_file = definitions.pop("HubFile")
    sources = [{"required": ["path"]}, {"required": ["name"], "properties": {"name": known}}]
    for table in (definitions[name] for name in ("Model", "QualityModel", "DecodeModel")):
        table["required"].remove("name")
        table["properties"]["name"] |= _NAME
        for key, entry in table["properties"].items():
            if key in ("inputs", "expected"):
                entry["type"] = ["string", "array"]
            elif entry.pop("oneOf", None):
                entry |= hub_file | {"type": ["string", "object"], **entry}
    definitions["QualityModel"]["anyOf"] = [
        {"required": ["path"]},
        {"required": hub_file["required"]},
    ]

    for name, keys in {
        "Model": ("inputs", "expected", "shapes", "reference"),
        "DecodeModel": ("encoder", "tokenizer", "reference"),
    }.items():
        table, needs_a_file = definitions[name], {key: ["path"] for key in keys}
        definitions[name] = {
            "anyOf": [
                known,
                {"type": "string", "pattern": r"\.onnx$"},
                {"type": "string", "pattern": PATH_LIKE},
                table | {"anyOf": sources, "dependentRequired": needs_a_file},
                table | {"required": hub_file["required"]},
            ]
        }


def _allow_inferred_kinds(suites: Schema) -> None:
    """`kind` may be left out of a suite that has a `command`, or is named after its kind."""
    kinds = suites["additionalProperties"]["discriminator"]["mapping"]

    def suite_called(name: str) -> Schema:
        choices = [
            {"$ref": ref} if kind in (name, "command") else {"$ref": ref, "required": ["kind"]}
            for kind, ref in kinds.items()
        ]
        return {"anyOf": choices}

    suites["properties"] = {kind: suite_called(kind) for kind in kinds if kind != "command"}
    suites["additionalProperties"] = suite_called("")


if __name__ == "__main__":
    print(text(), end="")
