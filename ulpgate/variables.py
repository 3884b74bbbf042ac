"""Every environment variable that ulpgate reads. docs/operating.md describes them for operators."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass

from ulpgate.errors import InputError


@dataclass(frozen=True)
class Variable:
    """An environment variable. It is read at each use, and an empty value counts as unset."""

    name: str
    default: str = ""

    def text(self) -> str:
        return os.environ.get(self.name) or self.default

    def words(self) -> list[str]:
        return self.text().replace(",", " ").split()

    def positive(self) -> float:
        try:
            if 0 < (number := float(self.text())) < math.inf:
                return number
        except ValueError:
            pass
        raise InputError(f"{self.name} is {self.text()!r}; it must be a number above 0")

    def set(self, value: str) -> None:
        """Set it for this process, and for those that it starts."""
        os.environ[self.name] = value

    def set_default(self, value: str) -> None:
        os.environ.setdefault(self.name, value)

    def take(self) -> str:
        """Read it, and keep it from the processes that this one starts."""
        return os.environ.pop(self.name, self.default)


def inherited() -> Mapping[str, str]:
    """The whole environment: to pass on to a subprocess, or to search for a CI's own variables."""
    return os.environ


# Every process
HOME = Variable("ULPGATE_HOME")
CACHE = Variable("ULPGATE_CACHE")
XDG_DATA_HOME = Variable("XDG_DATA_HOME")
XDG_CACHE_HOME = Variable("XDG_CACHE_HOME")
URL = Variable("ULPGATE_URL")
REDIS_URL = Variable("REDIS_URL")
LOG_FORMAT = Variable("ULPGATE_LOG_FORMAT", "text")

# The site
DATABASE_URL = Variable("DATABASE_URL")
SECRET_KEY = Variable("ULPGATE_SECRET_KEY")
OTHER_HOSTS = Variable("ULPGATE_OTHER_HOSTS")
PROXIES = Variable("ULPGATE_PROXIES")
WEB_CONCURRENCY = Variable("WEB_CONCURRENCY", "2")
METRICS_TOKEN = Variable("ULPGATE_METRICS_TOKEN")
SMTP_URL = Variable("ULPGATE_SMTP_URL")
MAIL_FROM = Variable("ULPGATE_MAIL_FROM")
S3_BUCKET = Variable("ULPGATE_S3_BUCKET")
LEASE_SECONDS = Variable("ULPGATE_LEASE_SECONDS", "30")
UPLOADS_PER_MINUTE = Variable("ULPGATE_UPLOADS_PER_MINUTE", "10000")
KEEP_PULL_ARTIFACTS_DAYS = Variable("ULPGATE_KEEP_PULL_ARTIFACTS_DAYS", "30")
KEEP_PULL_RESULTS_DAYS = Variable("ULPGATE_KEEP_PULL_RESULTS_DAYS", "180")
KEEP_ARTIFACTS_DAYS = Variable("ULPGATE_KEEP_ARTIFACTS_DAYS", "365")
FORGE_CREDENTIAL = Variable("ULPGATE_FORGE_CREDENTIAL")


def sign_in(forge: str) -> tuple[Variable, Variable, Variable]:
    """The OAuth client's id and secret, and the forge's address."""
    prefix = f"ULPGATE_{forge.upper()}"
    return (
        Variable(f"{prefix}_CLIENT_ID"),
        Variable(f"{prefix}_CLIENT_SECRET"),
        Variable(f"{prefix}_URL"),
    )


# Runners
RUNNER_TOKEN = Variable("ULPGATE_RUNNER_TOKEN")
CACHE_GB = Variable("ULPGATE_CACHE_GB", "50")
PASS_ENV = Variable("ULPGATE_PASS_ENV")
SANDBOX_READ = Variable("ULPGATE_SANDBOX_READ")
SANDBOX_WRITE = Variable("ULPGATE_SANDBOX_WRITE")

# Set by ulpgate, for its own processes and libraries
SUPERVISED = Variable("ULPGATE_SUPERVISED")
"""Set for a child whose standard input is a pipe from the process that started it."""
DJANGO_SETTINGS_MODULE = Variable("DJANGO_SETTINGS_MODULE")
PYDANTIC_DISABLE_PLUGINS = Variable("PYDANTIC_DISABLE_PLUGINS")
ORT_DISABLE_TELEMETRY = Variable("ORT_DISABLE_TELEMETRY")
