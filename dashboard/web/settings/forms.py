"""The forms of the settings pages."""

import re
from typing import Any

from django import forms

from dashboard.gate.actions import DEFAULT_DAYS, MAX_DAYS
from dashboard.projects import registration
from dashboard.projects.models import Role, Token
from ulpgate.config import ulpgate_toml
from ulpgate.config.fields import IDENTIFIER
from ulpgate.errors import InputError
from ulpgate.messages.base import shorten

_REPOSITORY_HELP = "Its git URL, with no login in it. Uploads work without one."
_PUBLIC = "Public: anyone may read its pages, logs, artifacts and verdicts"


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


class General(forms.Form):
    repository = forms.CharField(required=False, max_length=1000, help_text=_REPOSITORY_HELP)
    default_branch = forms.RegexField(
        r"\A(?!-)[^\s~^:?*\[\\]+\Z",
        required=False,
        strip=True,
        max_length=255,
        help_text="Left empty, it is learned from the repository or the first upload.",
        error_messages={"invalid": "This is not the name of a branch."},
    )
    other_branches = Words(
        r"[^~^:\\]{1,255}",
        "release/*",
        label="Other tracked branches",
        help_text="Globs, such as release/*. Their commits are tested, and can be a base.",
    )
    required_suites = Words(
        f"{IDENTIFIER}(@{IDENTIFIER})?",
        "unit or unit@gfx1100",
        help_text="Uploads that every change needs, as unit or unit@gfx1100. "
        "Left empty, they are those of ulpgate.toml, or else those that main usually has.",
    )
    policy_toml = forms.CharField(
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 5, "spellcheck": "false"}),
        label="Policy",
        help_text="Stands for ulpgate.toml until the repository has one: upload suites, "
        "coverage, triage rules and the deadline.",
    )
    public = forms.BooleanField(required=False, label=_PUBLIC)
    allow_own_waivers = forms.BooleanField(
        required=False, label="Maintainers may waive the findings of their own pull requests"
    )

    def __init__(self, *args: Any, is_site_admin: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        self.is_site_admin = is_site_admin

    def clean_policy_toml(self) -> str:
        toml: str = self.cleaned_data["policy_toml"].replace("\r\n", "\n")
        try:
            suites = ulpgate_toml.parse(toml.encode()).suites
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        if run := [name for name, suite in suites.items() if not suite.traits.is_uploaded]:
            raise forms.ValidationError(f'suites.{run[0]}: only kind = "upload" can be set here.')
        return toml

    def clean_repository(self) -> str:
        address: str = self.cleaned_data["repository"]
        if address in ("", self.initial["repository"]):
            return address
        # Checked first, so that the error does not reveal which folders the server has.
        if not (self.is_site_admin or registration.is_remote(address)):
            raise forms.ValidationError(
                "Give an https, ssh or git URL. Only a site admin may name a folder on the server."
            )
        try:
            return registration.checked_repository(address)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class NewProject(forms.Form):
    slug = forms.CharField(max_length=64, help_text="Its name in addresses, such as my-runtime.")
    repository = forms.CharField(required=False, max_length=1000, help_text=_REPOSITORY_HELP)
    public = forms.BooleanField(required=False, label=_PUBLIC)


class Grant(forms.Form):
    name = forms.CharField()
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


class NewToken(forms.Form):
    name = forms.CharField(max_length=100)
    scope = forms.TypedChoiceField(choices=Token.Scope.choices, coerce=Token.Scope)


class Quarantine(forms.Form):
    case = forms.CharField(widget=forms.TextInput({"placeholder": "unit/test_flaky"}))
    reason = forms.CharField(max_length=300)
    days = forms.IntegerField(min_value=1, max_value=MAX_DAYS, initial=DEFAULT_DAYS)
