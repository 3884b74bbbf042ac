"""Tells a failure of the machine or its network from a failure of the code."""

import re

import re2

from ulpgate.messages.results import Cause, Party

LAST_WORDS = 300
"""How many characters of a log's end are read when no line of it is the cause."""
_FULL_DISK = r"No space left on device|Disk quota exceeded|\bENOSPC\b|not enough space on the disk"
_TOLD_TO_STOP = r"\(SIG(?:TERM|HUP|INT)\)"
_STOPPED = (
    rf"{_TOLD_TO_STOP}|shutdown signal|operation was canceled|lost communication with"
    r"|system failure|Stale file handle|Read-only file system|Input/output error"
)
_NO_NETWORK = (
    r"(?:Could not|Couldn't|Failed to|Unable to) resolve (?:host|proxy|'|address)"
    r"|Temporary failure (?:in name resolution|resolving)|Name or service not known"
    r"|Network is unreachable|No route to host|EAI_AGAIN|\bENOTFOUND\b|no such host"
)
# A test's own server gives these too, when the code under test has crashed it.
_LOST_CONNECTION = (
    r"Connection ?(?:reset|timed out|aborted|refused|Error)|ECONNRESET|\bETIMEDOUT\b|Read timed out"
    r"|Max retries exceeded|TLS handshake timeout|i/o timeout|Failed to connect to|early EOF"
    r"|50[234]\W+(?:Server Error|Bad Gateway|Service Unavailable|Gateway Time)|error: 50[234]"
)
_KILLED = r"\(SIGKILL\)|^Killed\b|Killed signal terminated"
_LOOPBACK = r"localhost|127\.0\.0\.1|::1\b"
# Most causes have none of these words, which one pass of RE2 shows.
_ANY = re2.compile(
    "(?i)" + "|".join((_FULL_DISK, _STOPPED, _NO_NETWORK, _LOST_CONNECTION, _KILLED))
)


def blame(cause: Cause, log: str, *, is_whole_run: bool) -> Cause:
    """Mark a cause as the runner's fault, or as `transient`, where its words show that.

    One case's failure is only marked `transient` for a network error, since main may have a test
    that always needs a network it lacks. A kill always is, since code can exhaust memory.
    """
    words = f"{cause.line or log[-LAST_WORDS:]}\n{cause.note}"
    if not _ANY.search(words.encode(errors="replace")):
        return cause

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, words, re.IGNORECASE))

    is_offline = says(_NO_NETWORK) or (says(_LOST_CONNECTION) and not says(_LOOPBACK))
    if says(_FULL_DISK) or (is_whole_run and (is_offline or says(_STOPPED))):
        return cause.model_copy(update={"party": Party.RUNNER})
    if says(_KILLED) or says(_NO_NETWORK) or says(_TOLD_TO_STOP):
        return cause.model_copy(update={"transient": True})
    return cause
