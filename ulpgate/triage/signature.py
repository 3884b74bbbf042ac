"""Reduces a cause to what stays the same wherever that fault occurs."""

import re
from collections.abc import Sequence

from ulpgate.messages.base import digest
from ulpgate.messages.results import Category
from ulpgate.triage.rulebook import LineRole
from ulpgate.triage.weigh import Severity, WeighedLine

_QUOTED = r"""(?:'[^']{0,300}'|"[^"]{0,300}"|\([^()]{0,300}\)|\[[^][]{0,300}\])"""

# Applied in order. A logged error and the exception that quotes it come out the same.
_MASKS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^.*\[ONNXRuntimeError\] : \d+ : \w+ : |^.*?\[[EWF]: ?onnxruntime[^]]*\] ", ""),
        (r"^\s*(?:E +|what\(\): +|##\[error\]|FAILED \S+ - )", ""),
        # DirectML's addresses and thread ids
        (r"![\dA-F]{8,}: \(caller: \w+\) \w+\(\d+\) tid\(\w+\)", ""),
        # Names of nodes and tensors
        (r"does not exist:.*", "does not exist"),
        (r"for node \{.*|for node \S+(?: \+ \S+)*\)?$", "for node"),
        (
            r"(?i)\b(node|name|tensor|layer|initializer|input|output|arg|parameter(?= \())"
            rf"(?: with name| name)? ?[:=]? ?{_QUOTED}",
            r"\1",
        ),
        (
            r"(?i)\b(node|name|for input|for output|Deserialize tensor)"
            r"(?:: ?| (?=\S+ failed))\S+",
            r"\1",
        ),
        # A library's name tells faults apart; other paths, and names with a slash, do not.
        (
            r"""(?<![^\s'"`(\[=])[^\s'"`(\[=]*[/\\]([\w+-]+\.(?:so|dll|dylib|h|hpp)\b(?!:\d))""",
            r"\1",
        ),
        (r"""(?<![^\s'"`(\[=])[^\s'"`(\[=/\\]*[/\\][^\s'"`)\],]*""", "_"),
        (
            r"(?<![\w.-])[\w.-]+"
            r"\.(?:onnx|ort|engine|plan|mxr|vmfb|mlir|gguf|safetensors|c|cc|cpp|cu|py)\b(?![.\w])",
            "_",
        ),
        (r"(?<![\w:.])[A-Za-z][\w:.]*_\d+\b", "_"),
        (r"(?i)\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|@[\da-f]{5,}\b", "_"),
        # Shapes of any rank, sizes in any unit, and places in a file
        (r"[\[({][-\d?,. x]+[])}]|\b(?:\d+x)+(?=[a-z\d])|(?<=_)(?::\d+)+", ""),
        (
            r"(?<![\d.])\d+(?:\.\d+)? ?(?:[KMGTPE]i?B|bytes?"
            r"|[mun]?s|sec(?:onds?)?|min(?:utes?)?)\b",
            "0.0",
        ),
    )
]
# The first group holds numbers that name a fault: status codes and data types.
_NUMBERS = re.compile(
    r"(\b(?:0x)?(?:8007|887[AE]|8000|[Cc]000)[\dA-Fa-f]{4}\b"
    r"|\b(?:[Bb]?[Ff]loat|[Uu]?[Ii]nt|[Bb]?[Ff][Pp]?)\d{1,2}\b"
    r"|(?:[Ee]rror|[Cc]ode|failure|status|Errno):? -?\d{1,4}\b)"
    r"|0x[\dA-Fa-f]+|\b(?=[A-Fa-f]*\d)[\dA-Fa-f]{6,}\b|-?\d+(?:\.\d+)*(?:e[+-]?\d+)?"
)
_ASSERTION = re.compile(r"assert|expect|which is|actual|left|right|received", re.I)
_COMPARISON = re.compile(r"[<>]=?|[=!]=")
_WORD = re.compile(r"[A-Za-z]{2,}|\d+")
_EMPTY_WORD = re.compile(
    r"an|assert|assertion|assertionerror|assertionfailederror|at|build|code|command|error"
    r"|errors|exception|exit|exited|fail|failed|failure|false|fatal|is|java|job|junit"
    r"|lang|non|none|not|null|occurred|opentest|org|process|returned|runtimeerror|status"
    r"|test|tests|the|true|unknown|with|zero",
    re.I,
)
_FUNCTION = re.compile(
    r"line \d+ in (\S+)|#\d+:? +(?:0x\w+ )?(?:in )?(?:\S+`)?([A-Za-z_][\w:.]*)|^\s+at ([\w.$]+)"
)
_PLUMBING = re.compile(r"raise|abort|kill|signal|restore_rt|llvm::sys|libc|PrintStackTrace", re.I)


def signature(
    category: Category, cause: WeighedLine, after: Sequence[WeighedLine], measure: str = ""
) -> str:
    """Empty when the text is too generic to tell two faults apart."""
    if cause.severity is Severity.DEATH:
        place = _innermost_function(after)
        return digest([category, _signal(cause.text), place]) if place else ""
    if category is Category.TIMEOUT and not cause.marks.is_projects:
        return ""
    if cause.severity is Severity.WRAPPER and not cause.marks.likely:
        return ""
    texts = [cause.text]
    if cause.text.endswith(":"):
        texts += [line.text for line in after[:4] if LineRole.FRAME not in line.marks.roles]
    # What a test expected and got is the fault itself. A mismatch's figures are its size.
    keeps_values = category is Category.UNKNOWN and bool(_ASSERTION.search(cause.text))
    words = [word for text in texts for word in _WORD.findall(_masked(text, keeps_values))]
    if category is Category.ACCURACY and not measure and all(map(_EMPTY_WORD.fullmatch, words)):
        measure = "".join(_COMPARISON.findall(cause.text))  # As in `assert 0.8 >= 0.9`.
    if all(_EMPTY_WORD.fullmatch(word) for word in words) and not measure:
        return ""
    return digest([category, words, measure])


def _masked(text: str, keeps_values: bool) -> str:
    for pattern, replacement in _MASKS:
        text = pattern.sub(replacement, text)

    def kept(number: re.Match[str]) -> str:
        is_small = len(number[0]) <= 3 and "." not in number[0]
        return number[0] if number[1] or (keeps_values and is_small) else " "

    return _NUMBERS.sub(kept, text)


def _signal(text: str) -> str:
    return "abort" if re.search("abo?rt", text, re.I) else "fault"


def _innermost_function(after: Sequence[WeighedLine]) -> str | None:
    for line in after:
        if LineRole.FRAME in line.marks.roles and (found := _FUNCTION.search(line.text)):
            function = found[found.lastindex or 0]
            if function != "in" and not _PLUMBING.search(function):
                return function
    return None
