"""A runner's copies of the repositories that it tests."""

import re

from ulpgate import paths
from ulpgate.messages.base import digest
from ulpgate.planning.git import GitError, Repository
from ulpgate.service.protocol import JobSpec

_NO_LOGIN = re.compile(
    r"could not read (Username|Password)|Authentication failed|Could not read from remote"
    r"|smudge filter lfs failed|clone of .* into submodule path"
)


def for_job(spec: JobSpec) -> Repository:
    """A mirror that has the job's commits.

    A runner that shares the site's home takes them from the site's mirror. So it needs no login to
    a private repository, and never holds the forge's credential.
    """
    wanted = {spec.head.sha, spec.policy_sha, (spec.base or spec.head).sha}

    def has_all(mirror: Repository) -> bool:
        return (mirror.path / "HEAD").exists() and all(map(mirror.resolve, wanted))

    own = Repository(paths.cache() / paths.MIRRORS / f"{digest(spec.repository)}.git")
    if has_all(own):
        return own
    of_the_site = map(Repository, (paths.home() / paths.MIRRORS).glob("*.git"))
    source = next((str(each.path) for each in of_the_site if has_all(each)), spec.repository)
    return Repository.mirror(source, own.path)


def explain(error: GitError) -> str:
    if not _NO_LOGIN.search(str(error)):
        return str(error)
    return f"{error}. If it is private, this runner needs its own git login: see docs/runners.md"
