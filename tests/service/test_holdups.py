"""An account whose work hangs does not hold up another. `bench.holdups` has the same at full size, timed."""

import random
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from chunkchef.v1 import job_pb2
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Server, eventually

MIB = 1 << 20
DELIVERIES_OF_ONE_ACCOUNT = 512


def hang_unless_free(call):
    return None if call.key == "free" or call.protocol == "ocr" else faults.never_answer()


def test_accounts_on_a_silent_provider_leave_memory_for_another_and_stay_within_it(tmp_path, simulator):
    simulator.fault = hang_unless_free
    # Each of these files counts as a little over 256 KiB, so fewer than 16 fit.
    with Server(tmp_path, "service", memory_budget_bytes=4 * MIB) as server:
        for account in "abc":
            caller, before = server.caller(account), simulator.count
            sources = [caller.upload("a.txt", "text")]
            for _ in range(20):
                caller.create(source_urls=sources, **jobs.asking(simulator, api_key=account))
            simulator.wait_for_calls(before + 1)
        job = server.create(
            source_urls=[server.upload("a.txt", "text")], **jobs.asking(simulator, api_key="free")
        )
        assert jobs.status_of(server.wait(job.id, 30)) == "COMPLETE"
    assert simulator.peak < 16


def test_a_large_scan_waits_for_its_model_as_small_text(tmp_path, simulator):
    simulator.fault, simulator.ocr = hang_unless_free, lambda call: ["Invoice 7"]
    pictures = (
        Image.frombytes("L", (700, 700), random.Random(seed).randbytes(700 * 700)) for seed in range(8)
    )
    # By their bytes, two of the eight would take all that the account may hold.
    with Server(tmp_path, "service", memory_budget_bytes=10 * MIB) as server:
        sources = [server.upload(f"{number}.pdf", jobs.pdf_of(it)) for number, it in enumerate(pictures)]
        server.create(source_urls=sources, ocr=jobs.mistral_ocr(simulator), **jobs.asking(simulator))
        eventually(lambda: sum(call.protocol != "ocr" for call in simulator.calls) == 8, 30)


def test_webhooks_to_a_silent_receiver_leave_room_for_another_accounts(deployment, web):
    [node] = deployment.start(webhook_timeout_seconds=600)
    busy, silent = node.caller("busy"), web.stall("/silent", 600)
    fields = {"source_urls": [busy.upload("a.txt", "text")], "webhook_url": silent}
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda _: busy.create(**fields), range(DELIVERIES_OF_ONE_ACCOUNT + 60)))
    eventually(lambda: not deployment.query("SELECT 1 FROM jobs WHERE finished_at IS NULL"), 120)
    eventually(lambda: len(web.visits) >= DELIVERIES_OF_ONE_ACCOUNT)

    job = node.create(source_urls=[node.upload("a.txt", "text")], webhook_url=f"{web.url}/other")
    eventually(lambda: node.get(job.id).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED)
    # The node takes tickets by the batch, so it may pass the share by less than one.
    assert sum(visit.path == "/silent" for visit in web.visits) < DELIVERIES_OF_ONE_ACCOUNT + 32
