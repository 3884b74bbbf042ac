"""The form of a project's general settings. It saves only what was edited, and no stale edit."""

from typing import Any

from django import forms
from django.http import QueryDict

from dashboard.jobs import reconfiguring
from dashboard.projects import registration
from dashboard.projects.models import Project
from dashboard.web.settings.forms import PUBLIC, REPOSITORY_HELP, Words
from ulpgate.config.fields import IDENTIFIER
from ulpgate.errors import InputError
from ulpgate.messages.base import digest, shorten


class General(forms.Form):
    repository = forms.CharField(required=False, max_length=1000, help_text=REPOSITORY_HELP)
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
        help_text="Suites that every change needs, as unit or unit@gfx1100. "
        "Left empty, they are those of ulpgate.toml, or else those that main usually has.",
    )
    policy_toml = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 8, "spellcheck": "false"}),
        label="Policy",
        help_text="A whole ulpgate.toml, for a repository that has none. Viewers can read it. "
        "With no repository, only upload suites.",
    )
    public = forms.BooleanField(required=False, label=PUBLIC)
    allow_own_waivers = forms.BooleanField(
        required=False, label="Maintainers may waive the findings of their own pull requests"
    )

    def __init__(self, data: QueryDict | None, project: Project, is_site_admin: bool) -> None:
        stored = {key: getattr(project, key) for key in self.base_fields}
        super().__init__(data, initial=stored)
        self.is_site_admin = is_site_admin
        self.shown = {key: self.data.get(f"shown_{key}", digest(stored[key])) for key in stored}
        """A digest of each setting as it was when the page was loaded."""

    @property
    def edits(self) -> dict[str, Any]:
        return {k: v for k, v in self.cleaned_data.items() if digest(v) != self.shown[k]}

    def clean(self) -> None:
        for key, value in self.edits.items():
            stored = self.initial[key]
            if stored != value and digest(stored) != self.shown[key]:
                self.shown[key] = digest(stored)  # It has now been shown.
                newer = shorten(reconfiguring.shown(stored), 500)
                message = f"Since this page was loaded, this has been changed to: {newer}. "
                self.add_error(key, message + "Save again to replace that.")

        result = {**self.initial, **self.edits}
        if self.edits.keys() & {"policy_toml", "repository"} and "repository" not in self.errors:
            try:
                reconfiguring.check_policy(result["policy_toml"], bool(result["repository"]))
            except InputError as error:
                self.add_error("policy_toml", str(error))

    def clean_policy_toml(self) -> str:
        return str(self.cleaned_data["policy_toml"]).replace("\r\n", "\n")

    def clean_repository(self) -> str:
        address: str = self.cleaned_data["repository"]
        if address in ("", self.initial["repository"]) or "repository" not in self.edits:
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
