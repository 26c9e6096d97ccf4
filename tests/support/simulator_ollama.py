"""Makes the simulated provider cut prompts as Ollama does. Use it as `Simulator.fault`."""

import json
import re

from tests.support import simulator_faults as faults
from tests.support.simulator import table_rows
from tests.support.simulator_callers import completion

_TOKEN = re.compile(r" ?[A-Za-z]{1,6}|.", re.DOTALL)


def ollama(window, *, keeps=None, answer=lambda text: {"rows": table_rows(text)}, miscount=0):
    """A prompt over `window` tokens keeps its last `keeps`. `miscount` is added to a full answer's count."""

    def respond(call):
        turns = [_TOKEN.findall(text) for text in (call.message, *call.later_turns)]
        while len(turns) > 1 and sum(map(len, turns)) > window:
            del turns[0]
        seen = [token for turn in turns for token in turn]
        if len(seen) > window:
            seen = seen[-(keeps or window // 2 + 2) :]
        if call.body.get("max_tokens") == 1:
            text, finish, counted = "{", "length", len(seen)
        else:
            text, finish, counted = (
                json.dumps(answer("".join(seen)), ensure_ascii=False),
                "stop",
                len(seen) + miscount,
            )
        usage = {"prompt_tokens": counted, "completion_tokens": len(_TOKEN.findall(text))}
        return faults.raw(200, completion(text, finish, usage=usage, system_fingerprint="fp_ollama"))

    return respond
