"""Runs the copying steps against a simulated model, without a server and without mending."""

import json
from itertools import zip_longest
from typing import NamedTuple

from chunkchef.service.answers import ChunkAnswer, merge
from chunkchef.service.answers.copying import CopySubject, SampleAnswer
from chunkchef.service.chunking import Budget, cut
from chunkchef.service.jobs.worker_steps import copy_step
from chunkchef.v1.options_pb2 import MergeOptions

BUDGET = Budget(48_000, 8_000)


class Outcome(NamedTuple):
    # The merged answer with copying, and without.
    copied: object
    typed: object
    rows_copied: int
    # For each round, the texts that were asked about.
    rounds: list
    answers: list

    def differences(self):
        """The first lines that differ. Comparing the whole answers would take pytest minutes to explain."""
        lines = (json.dumps(it, sort_keys=True).split("}") for it in (self.copied, self.typed))
        return [] if self.copied == self.typed else [it for it in zip_longest(*lines) if it[0] != it[1]][:3]


def copy_rows(document, model, *, prompt="List the rows.", schema=None, budget=BUDGET, lesson=()):
    """`model` gives the answer to a text."""
    chunks, schema = cut(document, budget), json.dumps(schema) if schema else ""
    beginning = document.text[:2_000]
    excerpts = tuple(chunk.excerpt for chunk in chunks)
    subject = CopySubject(prompt=prompt, schema=schema, packed_excerpts=excerpts, beginning=beginning)
    answers, rounds = [], []
    while (step := copy_step(subject, budget, answers, len(rounds), lesson)).samples:
        rounds.append([chunk.text for chunk in step.samples])
        answers += [
            SampleAnswer(packed_excerpt=it.excerpt, content=json.dumps(model(it.text))) for it in step.samples
        ]

    def merged(composed):
        contents = [
            composed[at].content if at in composed else json.dumps(model(it.text))
            for at, it in enumerate(chunks)
        ]
        parts = [
            ChunkAnswer(
                file="", chunk_index=at, content=content, packed_excerpt=excerpts[at], beginning=beginning
            )
            for at, content in enumerate(contents)
        ]
        result = merge(parts, MergeOptions(), schema)
        return json.loads(result.merged_json), sorted(conflict.field for conflict in result.conflicts)

    rows_copied = sum(chunk.rows_copied for chunk in step.composed.values())
    return Outcome(merged(step.composed), merged({}), rows_copied, rounds, answers)
