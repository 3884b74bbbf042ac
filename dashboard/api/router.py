"""A router that puts each route's JSON in the OpenAPI schema."""

from collections.abc import Callable
from typing import Any, get_type_hints

import ninja
from django.db.models import TextChoices
from ninja.constants import NOT_SET
from pydantic import BaseModel, WithJsonSchema


class Router(ninja.Router):
    def add_api_operation(
        self, path: str, methods: list[str], view_func: Callable[..., Any], **options: Any
    ) -> None:
        """Describe a response by the model that its view returns, which Ninja does not read."""
        returned = get_type_hints(view_func)["return"]
        is_model = isinstance(returned, type) and issubclass(returned, BaseModel)
        if is_model and options["response"] is NOT_SET:
            options["response"] = returned
        super().add_api_operation(path, methods, view_func, **options)


def inline(choices: type[TextChoices]) -> WithJsonSchema:
    """List an enum's values in place. The schema keeps only one of two types with the same name."""
    return WithJsonSchema({"type": "string", "enum": [*choices.values]})
