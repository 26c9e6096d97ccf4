"""Holds answers against their text, and decides what to ask again and what to take of the replies.

Nothing here calls a model. Each step gets the state so far and returns the next, with a follow-up or none.
"""

from chunkchef.service.answers.mending.conflicts import conflict_follow_ups, have_conflicts, settle_conflicts
from chunkchef.service.answers.mending.rounds import ask_less, begin, give_up, take_reply
from chunkchef.service.answers.mending.state import Mending, Subject
from chunkchef.service.answers.mending.whole_file import compare_chunks, verifications

__all__ = [
    "Mending",
    "Subject",
    "ask_less",
    "begin",
    "compare_chunks",
    "conflict_follow_ups",
    "give_up",
    "have_conflicts",
    "settle_conflicts",
    "take_reply",
    "verifications",
]
