import pytest

from chunkchef.service.documents import Picture
from chunkchef.service.providers import ProviderError, Repair, TooLongError
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import completion, endpoint_at
from tests.support.simulator_ollama import ollama


def short(text):
    return "ok"


@pytest.mark.parametrize("provider", ["OPENAI_COMPATIBLE", "OPENAI"])
@pytest.mark.parametrize(("window", "keeps"), [(4096, None), (3000, None), (3000, 3000), (512, None)])
@pytest.mark.parametrize("token", ["票", " word", "7"])
async def test_a_cut_is_seen_at_any_window_in_any_script(sim, ask, provider, window, keeps, token):
    sim.fault = ollama(window, keeps=keeps, answer=short)
    for tokens in (1, window // 2 - 7, window - 40):
        assert (await ask(provider, chunk=token * tokens)).content == '"ok"'
    assert sim.count == 6
    for tokens in (window, 3 * window):
        with pytest.raises(TooLongError, match="OLLAMA_CONTEXT_LENGTH"):
            await ask(provider, chunk=token * tokens)


async def test_an_answer_that_pushed_the_prompt_out_of_the_window_is_seen(sim, ask):
    sim.fault = ollama(1000, answer=lambda text: "票" * 400)
    await ask("OPENAI_COMPATIBLE", chunk="票" * 500)
    with pytest.raises(TooLongError):
        await ask("OPENAI_COMPATIBLE", chunk="票" * 700)


async def test_a_repair_that_lost_its_chunk_is_seen(sim, ask):
    sim.fault = ollama(1000, answer=short)
    with pytest.raises(TooLongError):
        await ask("OPENAI_COMPATIBLE", chunk="票" * 700, repair=Repair(answer="票" * 400, errors=("wrong",)))


async def test_a_transcription_is_checked_too(sim, providers, ledger):
    sim.fault = ollama(1000, answer=lambda text: "票" * 900)
    with pytest.raises(TooLongError):
        await providers.read_picture(endpoint_at(sim), Picture(data=b"x", media_type="image/png"), ledger)


async def test_thinking_that_is_counted_as_prompt_is_not_taken_for_a_cut(sim, ask):
    sim.fault = ollama(1000, answer=short, miscount=200)
    assert (await ask("OPENAI_COMPATIBLE")).content == '"ok"'


async def test_without_counts_an_answer_is_not_trusted_unless_the_model_is_hosted(sim, ask):
    sim.fault = faults.always(faults.raw(200, completion(system_fingerprint="fp_ollama")))
    assert ((await ask("OPENAI_COMPATIBLE", "large:cloud")).content, sim.count) == ("answer", 1)
    with pytest.raises(ProviderError, match="no token counts"):
        await ask("OPENAI_COMPATIBLE")


@pytest.mark.parametrize(("tokens", "error"), [(2000, TooLongError), (100, ProviderError)])
async def test_an_empty_answer_asks_for_a_shorter_chunk_if_the_prompt_was_cut(sim, ask, tokens, error):
    def silent(call):
        fault = ollama(1000, answer=short)(call)
        fault.body["choices"][0]["message"]["content"] = ""
        return fault

    sim.fault = silent
    with pytest.raises(ProviderError) as raised:
        await ask("OPENAI_COMPATIBLE", chunk="票" * tokens)
    assert raised.type is error
