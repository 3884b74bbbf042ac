"""Checks one decoder's steps, and makes each step a plain inference in which to locate a fault."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ulpgate.errors import InputError
from ulpgate.judge.attempts import evidence_of
from ulpgate.messages.base import MAX_LINE, shorten
from ulpgate.messages.evidence import Generated
from ulpgate.messages.results import CaseResult, Outcome
from workers.checks.against_reference import ModelUnderTest, prepare
from workers.checks.changed_tokenizer import with_own_tokenizer
from workers.checks.check import Check
from workers.checks.checker import Checker
from workers.checks.input_sets import InputSet
from workers.checks.inspection import QUANTISED_NOTE
from workers.checks.numerics import Arithmetic
from workers.checks.scoring import with_cause, with_evidence, with_notes
from workers.graph.arrays import Arrays
from workers.graph.decoder import POSITIONS
from workers.graph.files import read_structure
from workers.graph.model_files import ModelFiles
from workers.graph.operators import is_quantised, scales_by_whole_tensors
from workers.host.failures import NoSignalError
from workers.models.text import sample_text
from workers.oracles.oracle import KnownAnswers
from workers.oracles.reference import Reference
from workers.runtime.scripts import Script
from workers.runtime.workloads import LOGITS, TOKENS, Decoded, Decoding
from workers.suites.check_loop import CheckedCase
from workers.suites.decode import comparisons
from workers.suites.decode.comparisons import StepScorer
from workers.suites.decode.subject import DecoderUnderTest

DYNAMIC_NOTE = (
    "Its scales depend on the other tokens, so even a healthy model differs from its own uncached "
    "pass. It is judged only against the reference, which is base's copy unless another is named."
)
NO_POSITIONS_NOTE = (
    "It takes no positions, so padding may move them. The padded row is judged only against the "
    "reference."
)
NO_BATCH_NOTE = "It takes no batch of two, so padding was not tried."


@dataclass
class DecodeCase(CheckedCase):
    subject: DecoderUnderTest
    measured: Callable[[], Arithmetic]

    def __post_init__(self) -> None:
        self.name = self.subject.model.name

    def prepare(self) -> Check:
        subject, script = self.subject, self._script
        # The limits are those that the accuracy suite would give one pass over the whole text.
        one_pass = self._check_of([InputSet([script.uncached(subject.decoder)])])
        limits = dict(one_pass.batches[0].limits)
        workload = Decoding(script, self._batch, generates=False)
        with Reference(subject.reference, workload.inputs, subject.timeout) as reference:
            right = reference.of(workload)
        if LOGITS not in Decoded(*right).cached:
            raise NoSignalError("the reference gives no logits")
        scorer = StepScorer(
            limits={LOGITS: limits[subject.decoder.logits]}
            | {cache.output: limits[cache.output] for cache in subject.decoder.growing},
            is_self_consistent=not self._is_dynamic,
            keeps_positions=self._keeps_positions,
        )
        return replace(
            one_pass,
            workload=replace(workload, generates=bool(subject.tokenizer)),
            oracle=KnownAnswers(right),
            scorer=replace(scorer, trusts_steps=all(d.passed for d in scorer.score(right, right))),
            notes=(*one_pass.notes, *subject.notes, *self._notes()),
            explain=self._explained,
            is_repeatable=False,
        )

    def result(self, checker: Checker) -> CaseResult:
        source, workspace = self.subject.source, checker.workspace
        try:
            unusable = self.subject.model.source and source.unusable_in(workspace, self.name)
            result = unusable or checker.run(self.check)
        except InputError as error:
            return source.blamed(error, workspace, self.name)
        if unusable:
            return result
        if self.subject.model.path and self.subject.tokenizer:
            named, texts = self.subject.model.tokenizer, sample_text().splitlines()
            result = with_own_tokenizer(result, source, named, workspace, texts)
        file = self.check.model_in(workspace)
        digests = {ModelFiles.of(each).digest() for each in (file, self.subject.reference)}
        if result.evidence and len(digests) > 1:
            result = with_evidence(result, is_self_check=False)
        if not is_quantised(read_structure(file).graph):
            return result
        if self.subject.is_new and result.outcome is Outcome.PASSED:
            return source.lacks_a_reference().result(self.name)
        if result.cause and not is_quantised(read_structure(self.subject.reference).graph):
            return with_notes(result, QUANTISED_NOTE)
        return result

    def step_by_step(self) -> Check:
        """The prefill, the first step and the last, each given the cache that it should have."""
        scripts = filter(None, [self._script, self._batch])
        sets = [each for script in scripts for each in self._steps_of(script)]
        return replace(self._check_of(sets), exposes_layers=True, is_repeatable=False)

    def _steps_of(self, script: Script) -> Iterator[InputSet]:
        decoder, total = self.subject.decoder, script.prompt + script.steps
        feeds = [script.uncached(decoder), script.feed(decoder, 0, script.prompt)]
        with Reference(self.subject.reference, feeds, self.subject.timeout) as reference:
            whole, prefilled = reference.outputs()
        where = " in a batch" * (script is self._batch)

        def cache_of(tokens: int) -> Arrays:
            return {
                it.output: whole[it.output].take(range(tokens), it.axis)
                if it in decoder.growing
                else whole[it.output]
                for it in decoder.caches
            }

        yield InputSet(feeds[1:], f"the prefill{where}", None if self._is_dynamic else prefilled)
        for start in dict.fromkeys([script.prompt, total - 1]):
            before, after = cache_of(start), cache_of(start + 1)
            feed = {it.input.name: before[it.output] for it in decoder.caches}
            answers = {it.output: after[it.output] for it in decoder.growing}
            logits = whole[decoder.logits]
            if logits.shape[1:-1] == (total,):
                answers[decoder.logits] = logits[:, start : start + 1]
            yield InputSet(
                [{**script.feed(decoder, start, start + 1), **feed}],
                f"step {start - script.prompt + 1}{where}",
                None if self._is_dynamic else answers,
            )

    def _check_of(self, inputs: Sequence[InputSet]) -> Check:
        subject, settings = self.subject, self.subject.settings
        under_test = ModelUnderTest(
            name=self.name,
            model=subject.file,
            reference=subject.reference,
            inputs=inputs,
            half=subject.half,
            tolerance=subject.model.tolerance,
        )
        return prepare(under_test, self.measured, settings.timeout)

    @cached_property
    def _script(self) -> Script:
        return self.subject.script(self.subject.settings.prompt, self.subject.settings.steps)

    @cached_property
    def _batch(self) -> Script | None:
        subject = self.subject
        if not subject.decoder.takes_batches:
            return None
        batch = self._script.in_a_batch(subject.decoder)
        feed = batch.uncached(subject.decoder)
        with Reference(subject.reference, [feed], subject.timeout) as reference:
            return None if reference.try_batches([]) == [None] else batch

    @cached_property
    def _is_dynamic(self) -> bool:
        """By the reference, so that a change cannot switch a check off."""
        return scales_by_whole_tensors(read_structure(self.subject.reference).graph)

    @property
    def _keeps_positions(self) -> bool:
        decoder = self.subject.decoder
        return POSITIONS in decoder.inputs or not decoder.has_mask

    def _notes(self) -> Iterator[str]:
        script = self._script
        yield f"A prompt of {script.prompt} tokens, and then {script.steps} steps."
        if not self._batch:
            yield NO_BATCH_NOTE
        if self._is_dynamic:
            yield DYNAMIC_NOTE
        elif self._batch and not self._keeps_positions:
            yield NO_POSITIONS_NOTE

    def _explained(self, result: CaseResult, outputs: Sequence[Arrays]) -> CaseResult:
        if result.cause:
            result = with_cause(result, line=comparisons.describe(evidence_of(result).outputs))
        chosen, tokenizer = Decoded(*outputs).generated.get(TOKENS), self.subject.tokenizer
        if chosen is None or not tokenizer:
            return result
        prompt, text = (
            shorten(" ".join(tokenizer.decode(np.ravel(each).tolist()).split()), MAX_LINE)
            for each in (self._script.tokens[0, : self._script.prompt], chosen)
        )
        return with_evidence(result, generated=Generated(prompt=prompt, text=text))
