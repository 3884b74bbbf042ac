"""`ulpgate user`."""

from enum import StrEnum
from typing import Annotated

import typer

from dashboard.cli import ACTOR, open_database
from ulpgate.cli.console import AsJson, print_json

app = typer.Typer(no_args_is_help=True, help="Make accounts, and give them roles.")

UserName = Annotated[str, typer.Argument(help="The account's name, such as `alice`.")]
Prompt = Annotated[
    bool, typer.Option("--prompt", help="Ask for the password. The default is to generate one.")
]


class RoleName(StrEnum):
    VIEWER = "viewer"
    MAINTAINER = "maintainer"
    ADMIN = "admin"
    NONE = "none"


@app.command()
def add(
    name: UserName,
    site_admin: Annotated[
        bool, typer.Option("--site-admin", help="Let them add projects, and administer them all.")
    ] = False,
    prompt: Prompt = False,
    as_json: AsJson = False,
) -> None:
    """Make a local account."""
    open_database()
    from dashboard.accounts import users

    chosen = _ask() if prompt else users.new_password()
    user = users.add(name, chosen, site_admin)
    _report("Added", user.username, None if prompt else chosen, as_json)


@app.command()
def password(name: UserName, prompt: Prompt = False, as_json: AsJson = False) -> None:
    """Reset a password, and end the account's sessions."""
    open_database()
    from dashboard.accounts import users

    user = users.named(name)
    chosen = _ask() if prompt else users.new_password()
    users.set_password(user, chosen)
    _report("Reset the password of", user.username, None if prompt else chosen, as_json)


@app.command()
def grant(
    name: UserName, slug: Annotated[str, typer.Argument(help="The project.")], role: RoleName
) -> None:
    """Give an account a role in a project, or `none` to take it away."""
    open_database()
    from dashboard.accounts import users
    from dashboard.projects import members, registration
    from dashboard.projects.models import Role

    user, project = users.named(name), registration.named(slug)
    members.set_role(project, user, None if role is RoleName.NONE else Role[role.name], ACTOR)
    print(f"The role of {user.username} in {slug} is now {role}.")


@app.command()
def remove(name: UserName) -> None:
    """Delete an account and its roles. What it did stays in the audit logs."""
    open_database()
    from dashboard.accounts import users
    from dashboard.projects import members

    user = users.named(name)
    for member in user.memberships.all():
        members.set_role(member.project, user, None, ACTOR)
    user.delete()
    print(f"Removed {user.username}.")


def _ask() -> str:
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _report(done: str, name: str, generated: str | None, as_json: bool) -> None:
    if as_json:
        print_json({"name": name, "password": generated})
    elif generated:
        print(f"{done} {name}. The password is shown only now.\npassword: {generated}")
    else:
        print(f"{done} {name}.")
