"""What a change may alter about its own test: its set-up, its build, and more cases."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from ulpgate.config.models import ModelSource
from ulpgate.config.sections import Config, GeneratedSuite, ModelSuite, Suite
from ulpgate.messages.base import Line, Message

WHOLE = "{…}"
"""Stands for the value of a table."""
_CASE_LISTS = (
    *("models", "batch", "sequence", "contexts"),
    *("dtypes", "patterns", "cases", "pattern_files"),
)


class PolicyChange(Message):
    """Something that head asks for, and that counts only once it is merged."""

    key: Line
    before: Line | None
    after: Line | None

    def __str__(self) -> str:
        if self.after is None:
            return f"removes {self.key}"
        if self.after == WHOLE:
            return f"adds {self.key}"
        if self.before is None:
            return f"sets {self.key} to {self.after}"
        return f"changes {self.key} from {self.before} to {self.after}"


def in_force(merged: Config, base: Config | None, head: Config) -> Config:
    """The target branch's policy, with the cases that head has added since base."""
    before = base.suites if base else {}
    suites = dict(merged.suites)
    for name, proposed in head.suites.items():
        if name in suites:
            suites[name] = _with_added_cases(suites[name], before.get(name), proposed)
        elif name not in before and _can_start_now(proposed, merged):
            suites[name] = proposed
    return merged.model_copy(update={"suites": suites, "environment": head.environment})


def exploring(config: Config, night: date) -> Config:
    """With an advisory twin of each generated suite, which tries that night's own seed."""
    changes = {"explore": int(f"{night:%Y%m%d}"), "advisory": True, "after": ()}
    twins = {
        f"{name[:56]}.nightly": suite.model_copy(update=changes)
        for name, suite in config.suites.items()
        if isinstance(suite, GeneratedSuite)
    }
    return config.model_copy(update={"suites": {**twins, **config.suites}})


def deferred(policy: Config, base: Config | None, head: Config) -> tuple[PolicyChange, ...]:
    """What head changed since base that the policy in force does not follow."""
    used, before, after = (_flat(config) for config in (policy, base or Config(), head))
    changes = [
        PolicyChange(key=key, before=used.get(key), after=after.get(key))
        for key in sorted(before.keys() | after.keys())
        if before.get(key) != after.get(key) != used.get(key)
    ]
    whole = {change.key for change in changes if None in (change.before, change.after)}
    return tuple(
        change for change in changes if not any(change.key.startswith(f"{key}.") for key in whole)
    )


def _with_added_cases(merged: Suite, before: Suite | None, proposed: Suite) -> Suite:
    if merged.kind != proposed.kind:
        return merged
    longer = {}
    for key in _CASE_LISTS:
        # An empty list stands for a default that an entry would replace, but for files.
        if (current := getattr(merged, key, None)) or (current == () and key == "pattern_files"):
            known = {_identity(entry) for entry in (*current, *getattr(before, key, ()))}
            added = [entry for entry in getattr(proposed, key) if _identity(entry) not in known]
            longer[key] = (*current, *added)
    if isinstance(proposed, ModelSuite):
        longer["models"] += _moved_models(longer["models"], getattr(before, "models", ()), proposed)
    return merged.model_copy(update=longer)


def _moved_models(
    used: Sequence[ModelSource], before: Sequence[ModelSource], proposed: ModelSuite
) -> tuple[ModelSource, ...]:
    """A `NAME.new` case for each model that head points at another file, so that both run.

    The new file takes the old one's place, so it is judged as that one is: by its limits, and
    against it where it had no other answers.
    """
    sources = {model.source for model in (*used, *before)}
    by_name = {model.name: model for model in used}
    cases = []
    for model in proposed.models:
        old, name = by_name.get(model.name), f"{model.name[:60]}.new"
        if old and model.source and model.source not in sources and name not in by_name:
            moved = {key: getattr(model, key) for key in ("path", "hub", "file", "revision")}
            if not (old.has_own_answers or old.is_group):
                moved["reference"] = old.source
            cases.append(old.model_copy(update={"name": name, **moved}))
    return tuple(cases)


def _identity(entry: object) -> object:
    return getattr(entry, "name", entry)


def _can_start_now(suite: Suite, merged: Config) -> bool:
    """Whether a new suite may run before it is merged: only a built-in one, on known targets."""
    return (
        not suite.traits.is_reported
        and set(suite.targets) <= merged.targets.keys()
        and set(suite.after) <= merged.suites.keys()
    )


def _flat(config: Config) -> dict[str, str]:
    tree = config.model_dump(mode="json", exclude={"environment"}, exclude_none=True)
    for name, suite in config.suites.items():
        if isinstance(suite, ModelSuite):
            models = tree["suites"][name]["models"]
            tree["suites"][name]["models"] = {model.pop("name"): model for model in models}
    return dict(_leaves("", tree))


def _leaves(prefix: str, tree: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if not isinstance(value, dict):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
            continue
        # Suites, targets and models come and go whole, so each is a key in its own right.
        if prefix in ("suites.", "targets.") or prefix.endswith(".models."):
            yield prefix + key, WHOLE
        yield from _leaves(f"{prefix}{key}.", value)
