"""The forms of the settings pages."""

import re
from typing import Any

from django import forms

from dashboard.projects.models import Role, Token
from ulpgate.messages.base import shorten

REPOSITORY_HELP = "Its git URL, with no login in it. Uploads work without one."
PUBLIC = "Public: anyone may read its pages, logs, artifacts and verdicts"


class Words(forms.CharField):
    """A list that is typed with spaces or commas between its entries."""

    def __init__(self, pattern: str, example: str, **options: Any) -> None:
        super().__init__(required=False, max_length=5000, **options)
        self.pattern, self.example = pattern, example

    def prepare_value(self, value: Any) -> Any:
        return " ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        words = list(dict.fromkeys(super().clean(value).replace(",", " ").split()))
        if wrong := next((word for word in words if not re.fullmatch(self.pattern, word)), None):
            raise forms.ValidationError(f"{shorten(wrong, 64)!r} is not like {self.example}.")
        return words


class NewProject(forms.Form):
    slug = forms.CharField(max_length=64, help_text="Its name in addresses, such as my-runtime.")
    repository = forms.CharField(required=False, max_length=1000, help_text=REPOSITORY_HELP)
    public = forms.BooleanField(required=False, label=PUBLIC)


class Grant(forms.Form):
    name = forms.CharField()
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


class NewToken(forms.Form):
    name = forms.CharField(max_length=100)
    scope = forms.TypedChoiceField(choices=Token.Scope.choices, coerce=Token.Scope)
