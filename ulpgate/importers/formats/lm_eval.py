"""lm-evaluation-harness's results, and the samples beside them (loggers/evaluation_tracker.py).

The results give each task's figures and its groups. The samples let head be paired with base.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ulpgate.importers import logs
from ulpgate.importers.formats import lm_eval_samples
from ulpgate.importers.formats.lm_eval_samples import NO_FILTER, PERPLEXITIES, Column, Sample
from ulpgate.importers.raw_results import Item, Measure, RawResult
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile
from ulpgate.messages.evidence import LOG_OF, Scores
from ulpgate.messages.results import Better, Outcome

MIN_EFFECT = 0.01
"""The share of a score that must be lost, unless each example is just right or wrong."""

_STAMP = re.compile(r"_(\d{4}-\d\d-\d\dT[\d-]{8}(?:\.\d+)?)")
_SAMPLES_NAME = re.compile(r"(?:^|-)samples_(.+)")
_NOT_FIGURES = re.compile(r"^(?:alias|name|samples|sample_len|bypass)$|_stderr$")
_DIRECTIONS = {
    Better.LOWER: re.compile(r"perplexity|bits_per_byte|brier|(?:^|_)(?:ppl|[wct]er)$"),
    Better.HIGHER: re.compile(r"acc|exact|f1|bleu|rouge|chrf|mcc|^em$|^mc\d|^pass[@_]"),
}

Key = tuple[str, str]
"""A metric, and the filter that the model's answers went through."""


class Report(JsonModel):
    results: dict[str, dict[str, Any]]
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    group_subtasks: dict[str, list[str]] = {}
    model_name: str | None = None
    samples: dict[str, list[Sample]] = {}
    """The command moves these to files of their own. A script that calls it may not."""


@dataclass
class _Task:
    """A task, or a group of them."""

    name: str
    model: str = ""
    stamp: str = ""
    """When the run was saved, as the names of its files have it."""
    figures: dict[Key, float] = field(default_factory=dict)
    higher_is_better: dict[str, bool | None] = field(default_factory=dict)
    members: Sequence[str] = ()
    columns: dict[Key, Column] = field(default_factory=dict)
    judged_in_group: set[Key] = field(default_factory=set)


def detect(file: UploadedFile) -> bool:
    match file.json:
        case {"results": dict() as tasks} if all(isinstance(each, dict) for each in tasks.values()):
            has_errors = any("_stderr" in key for each in tasks.values() for key in each)
            return has_errors or not file.json.keys().isdisjoint(("versions", "n-shot", "configs"))
    return _holds_samples(file)


def _holds_samples(file: UploadedFile) -> bool:
    keys = file.first_object.keys()
    return "doc_id" in keys and not keys.isdisjoint(("doc_hash", "filtered_resps"))


def read(file: UploadedFile) -> Iterator[Item]:
    tasks: list[_Task] = []
    for each in sorted((file, *file.companions), key=_holds_samples):
        if _holds_samples(each):
            _add_samples_file(each, tasks, is_alone=not file.companions)
        else:
            tasks += _reported(each)
    by_name = {(task.model, task.name): task for task in tasks}
    # The harness never overwrites a file, so an earlier commit's run may lie beside this one's.
    if twice := next((task for task in tasks if by_name[task.model, task.name] is not task), None):
        advice = "delete an old run's files, or give other settings a suite of their own"
        raise file.fault(f"the upload has two runs of {twice.name!r} for one model; {advice}")

    # The largest group first, so that it takes in those within it.
    groups = [(task, _within(task, by_name)) for task in tasks if task.members]
    for group, within in sorted(groups, key=lambda each: -len(each[1])):
        _pool(group, within)
    if not any(task.columns for task in tasks):
        yield "with the files of `--log_samples`, scores are compared example by example"
    has_many_models = len({task.model for task in tasks}) > 1
    for task in tasks:
        if task.figures or not task.members:
            yield _result(f"{task.model}/{task.name}" if has_many_models else task.name, task)


def _reported(file: UploadedFile) -> Iterator[_Task]:
    report = file.json_as(Report)
    for name, written in report.results.items():
        task = _Task(name, report.model_name or "", _stamp(file))
        task.higher_is_better = report.higher_is_better.get(name, {})
        task.members = report.group_subtasks.get(name, ())
        for key, value in written.items():
            metric, _, filter_name = key.partition(",")
            figure = lm_eval_samples.number(value)
            if figure is not None and not _NOT_FIGURES.search(metric):
                task.figures[metric, filter_name or NO_FILTER] = figure
        _add_samples(file, task, report.samples.get(name, ()))
        yield task


def _add_samples_file(file: UploadedFile, tasks: list[_Task], is_alone: bool) -> None:
    """Only the file's name says which task they are of, and which run."""
    stem = logs.model_name(_STAMP.sub("", file.name).removesuffix(".gz"))
    named, stamp = _SAMPLES_NAME.search(stem), _stamp(file)
    name = named[1] if named else "samples" if is_alone else stem
    alike = (each for each in tasks if each.name == name and not each.columns)
    task = next((each for each in alike if each.stamp == stamp or not (each.stamp and stamp)), None)
    if task is None:
        model = next((each.model for each in tasks), "")
        tasks.append(task := _Task(name, model, stamp))
    _add_samples(file, task, file.objects_as(Sample))
    if not task.figures:
        raise file.fault("no metric in it has a score for each example; send the results file too")


def _add_samples(file: UploadedFile, task: _Task, samples: Sequence[Sample]) -> None:
    filters = list(dict.fromkeys(filter_name for _, filter_name in task.figures))
    task.columns = lm_eval_samples.columns(file, samples, filters)
    for key, column in task.columns.items():
        task.figures.setdefault(key, lm_eval_samples.mean(key[0], column))


def _stamp(file: UploadedFile) -> str:
    return "".join(_STAMP.findall(file.name)[-1:])


def _within(group: _Task, by_name: dict[tuple[str, str], _Task]) -> list[_Task]:
    """Its members, and theirs."""
    found, waiting = {group.name: group}, list(group.members)
    while waiting:
        if (name := waiting.pop()) not in found and (task := by_name.get((group.model, name))):
            found[name] = task
            waiting += task.members
    return [task for task in found.values() if task is not group]


def _pool(group: _Task, within: Sequence[_Task]) -> None:
    """Judge a group whole. Of MMLU's 57 small tasks, some always lose by chance."""
    for key in group.figures.keys() - group.judged_in_group:
        tasks = [task for task in within if key in task.figures and not task.members]
        if tasks and all(key in task.columns for task in tasks):
            group.columns[key] = {
                f"{task.name} {example}": score
                for task in tasks
                for example, score in task.columns[key].items()
            }
        for task in within:
            if key in group.columns or key not in task.columns:
                task.judged_in_group.add(key)


def _result(case: str, task: _Task) -> RawResult:
    if not task.figures:
        return RawResult(case, Outcome.SKIPPED, message="the task was not scored")
    measures, scores = [], []
    for key, value in task.figures.items():
        metric, filter_name = key
        name = metric if filter_name == NO_FILTER else f"{metric},{filter_name}"
        better, is_judged = _better(metric, task), key not in task.judged_in_group
        measures.append(Measure(name, value, "", better, gated=is_judged))
        if better and is_judged and key in task.columns:
            scores.append(_scores(name, task.columns[key], better, metric in PERPLEXITIES))
    return RawResult(case, Outcome.PASSED, tuple(measures), scores=tuple(scores))


def _better(metric: str, task: _Task) -> Better | None:
    if (is_higher := task.higher_is_better.get(metric)) is not None:
        return Better.HIGHER if is_higher else Better.LOWER
    return next((way for way, names in _DIRECTIONS.items() if names.search(metric)), None)


def _scores(name: str, column: Column, better: Better, is_logarithm: bool) -> Scores:
    """An example with no finite score is left out. If base scored it, that holds the verdict."""
    kept = {example: score for example, score in column.items() if math.isfinite(score)}
    if is_logarithm:
        name, min_effect = LOG_OF + name, MIN_EFFECT
    elif set(kept.values()) <= {0, 1}:
        min_effect = 0
    else:
        min_effect = MIN_EFFECT * abs(sum(score / len(kept) for score in kept.values()))
    return Scores(
        metric=name,
        values=tuple(kept.values()),
        ids=tuple(kept),
        lower_is_better=better is Better.LOWER,
        min_effect=min_effect,
    )
