"""What a list of jobs says about each, without a further call."""

from chunkchef.v1 import job_service_pb2 as pb
from chunkchef.v1.options_pb2 import VERIFY_MODE_MEND, VERIFY_MODE_OFF
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import eventually


def listed(server, job):
    return next(each for each in server.jobs.List(pb.ListJobsRequest()).jobs if each.id == job.id)


def test_a_job_names_its_first_source_and_counts_its_failed_files(server, simulator):
    simulator.fault = lambda call: faults.refusal() if "secret" in call.chunk else None
    box = server.upload("March 1.zip", jobs.zip_of({"a.csv": jobs.table(2), "b.txt": "secret"}))
    urls = [box, server.upload("broken.pdf", "%PDF-1.7 and no more"), box]
    job = listed(server, server.wait(server.create(source_urls=urls, **jobs.asking(simulator)).id))
    assert (job.first_source, job.source_count) == ("March 1.zip", 2)
    assert (job.progress.files_total, job.progress.files_failed) == (3, 2)


def test_a_job_says_what_it_waits_for_until_the_call_is_over(server, simulator):
    simulator.fault = faults.first(1, faults.http_error(503, "Overloaded, sk-test.", retry_after=0))
    simulator.latency = 600
    job = server.create(source_urls=[server.upload("a.csv", jobs.table(2))], **jobs.asking(simulator))
    cause = eventually(lambda: listed(server, job).waiting_for)
    assert "503" in cause
    assert "Overloaded" in cause
    assert "sk-test" not in cause
    server.jobs.Cancel(pb.CancelJobRequest(id=job.id))
    assert not server.wait(job.id).waiting_for


def test_a_job_says_how_it_is_verified(server, simulator):
    urls, asking = [server.upload("a.csv", jobs.table(2))], jobs.asking(simulator)
    requests = [{}, asking, asking | {"verify": {"mode": VERIFY_MODE_OFF}}]
    ended = [server.wait(server.create(source_urls=urls, **fields).id) for fields in requests]
    assert [listed(server, job).verify_mode for job in ended] == [0, VERIFY_MODE_MEND, VERIFY_MODE_OFF]
