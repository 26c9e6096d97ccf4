"""Takes a simulated model through the rounds of one chunk, without a service."""

import json
from dataclasses import dataclass

from chunkchef.service.answers import mending
from chunkchef.service.documents import Excerpt
from tests.support.answers import as_content
from tests.support.groundings import parsed


@dataclass
class Ending:
    state: mending.Mending
    follow_ups: list
    # The fields in doubt, and the texts of the rows left out.
    doubts: list
    left_out: list

    @property
    def value(self):
        return json.loads(self.state.content)

    @property
    def is_ready(self):
        return not (self.doubts or self.left_out)

    @property
    def counts(self):
        return self.state.rows_added, self.state.values_replaced, self.state.records_removed


def subject_of(text, prompt="List the rows.", schema="", **fields):
    document = parsed(text) if isinstance(text, str) else text
    return mending.Subject(
        prompt=prompt,
        schema=as_content(schema),
        packed_excerpt=Excerpt(document.blocks).pack(),
        beginning=document.text[:2000],
        **fields,
    )


def mended(text, first, reply=None, watched=(), **fields):
    """`reply` answers each follow-up, or is a function of its text. With none, the model repeats itself."""
    subject, follow_ups = subject_of(text, **fields), []
    state = mending.begin(subject, as_content(first), watched)
    while state.follow_up:
        follow_ups.append(asked := state.follow_up.text)
        given = reply(asked) if callable(reply) else first if reply is None else reply
        state = mending.take_reply(subject, state, as_content(given))
    [verification] = mending.verifications([subject], [state])
    return Ending(
        state,
        follow_ups,
        [doubt.field.removeprefix(".") for doubt in verification.doubts],
        [row.text for row in verification.rows_left_out],
    )


def mended_by(model, text, **fields):
    """`model` is a `Careless`."""
    document = parsed(text) if isinstance(text, str) else text
    return mended(document, model.answer(document.text), lambda it: model.answer(document.text, it), **fields)
