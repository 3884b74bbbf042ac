"""The site's own addresses, for code that has no template. Each reverses a named route."""

from urllib.parse import quote

from django.conf import settings
from django.urls import reverse


def absolute(path: str) -> str:
    return f"{settings.SITE_URL}{path}"


def uploads(slug: str) -> str:
    return reverse("api:upload", args=[slug])


def webhook(forge: str) -> str:
    return reverse("webhook", args=[forge])


def overview(slug: str) -> str:
    return reverse("overview", args=[slug])


def jobs(slug: str) -> str:
    return reverse("jobs", args=[slug])


def job(slug: str, job_id: int) -> str:
    return reverse("job", args=[slug, job_id])


def pull(slug: str, number: int) -> str:
    return reverse("pull", args=[slug, number])


def commit(slug: str, sha: str) -> str:
    return reverse("commit", args=[slug, sha])


def case(slug: str, trial: int, case_id: str, target: str) -> str:
    # A case's id may hold anything, `..` and `//` too, so it is never part of the path.
    return reverse("case", args=[slug, trial], query={"id": case_id, "target": target})


def trend(slug: str, case_id: str, **parameters: str) -> str:
    return reverse("trends", args=[slug], query={"case": case_id, **parameters})


def cause(slug: str, signature: str) -> str:
    # A runner may send any text as a signature, and `reverse` would leave a slash in it unquoted.
    return reverse("cause", args=[slug, "-"]).removesuffix("-") + quote(signature, safe="")
