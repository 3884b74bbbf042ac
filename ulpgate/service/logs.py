"""The logs of long-running processes: text or JSON lines, with no secret in them."""

import json
import logging
import re
from datetime import UTC, datetime

from ulpgate import variables
from ulpgate.errors import InputError

HIDDEN = "[hidden]"
_SECRET_VARIABLE = re.compile("TOKEN|SECRET|PASSWORD|_KEY$")
_SECRET_SHAPES = re.compile(
    r"""
    \bulpgate_[a-z]+_[\w-]{32,}                   # our own tokens
    | \b(?:gh[pousr]_|github_pat_|glpat-)[\w.-]+  # the forges'
    | (?<=://)[^/\s]+(?=@)                        # a login in a URL
    | (?<=Bearer\ )\S+ | (?<=Basic\ )[\w+/=]{16,}
    | (?<=[?&]code=)[^&\s]+ | (?<=token=)[^&\s]+ | (?<=password=)[^&\s]+
    """,
    re.VERBOSE,
)


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json
        named = (
            value for name, value in variables.inherited().items() if _SECRET_VARIABLE.search(name)
        )
        self.secrets = [value for value in named if len(value) >= 8]

    def format(self, record: logging.LogRecord) -> str:
        message = _SECRET_SHAPES.sub(HIDDEN, super().format(record))
        for secret in self.secrets:
            message = message.replace(secret, HIDDEN)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if not self.as_json:
            return f"{time} {record.levelname} {record.name}: {message}"
        origin = {"level": record.levelname, "logger": record.name, "pid": record.process}
        return json.dumps({"time": time, **origin, "message": message})


def configure() -> None:
    style = variables.LOG_FORMAT.text()
    if style not in ("text", "json"):
        raise InputError(f"ULPGATE_LOG_FORMAT is {style!r}; it can be text or json")
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(as_json=style == "json"))
    logging.basicConfig(level="INFO", handlers=[handler])
    logging.captureWarnings(True)
    for chatty in ("celery", "httpx", "httpx2", "kombu"):
        logging.getLogger(chatty).setLevel("WARNING")
