"""Joins a dry run's request and prices to the estimate of each file."""

from collections.abc import Iterable

from chunkchef.service.jobs.asking import runs_of
from chunkchef.service.jobs.calls import ProviderAccess
from chunkchef.service.jobs.estimating import EstimateOptions, Supplier, estimate_file, spanning
from chunkchef.service.jobs.pieces import Plan
from chunkchef.service.jobs.planning import budget_of
from chunkchef.service.providers import has_ocr_endpoint
from chunkchef.service.providers.profiles import PROFILES, SchemaSupport
from chunkchef.v1.cost_pb2 import Estimate
from chunkchef.v1.job_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import NEURAL_CLIENT_TYPE_LOCAL, VERIFY_MODE_MEND, VERIFY_MODE_UNSPECIFIED


async def estimate(
    plan: Plan, model: ProviderAccess, ocr: ProviderAccess, requests: Iterable[CreateJobRequest]
) -> Estimate:
    """`requests` has one for each recipe that the file may go to."""
    return spanning([await _estimate(plan, model, ocr, request) for request in requests])


async def _estimate(
    plan: Plan, model: ProviderAccess, ocr: ProviderAccess, request: CreateJobRequest
) -> Estimate:
    running, neural = model.running, request.neural
    # What the real job would be refused for.
    chunks = min(len(plan.chunks), 1) if request.copy_rows else len(plan.chunks)
    running.resources.settings.limits.check(
        "max_job_calls",
        running.job.estimate.model_calls.low + chunks * len(request.prompts) * runs_of(request),
        "too many model calls",
    )
    budget, profile = budget_of(request), PROFILES.get(neural.type)
    await ocr.update_tariff()
    if budget:
        await model.update_tariff()
    options = EstimateOptions(
        prompts=tuple(request.prompts),
        schema=request.response_schema,
        runs=runs_of(request),
        effort="none" if neural.type == NEURAL_CLIENT_TYPE_LOCAL else neural.reasoning_effort.strip().lower(),
        cap_tokens=neural.max_output_tokens or (profile.default_cap_tokens if profile else 0),
        record_tokens=budget.record_tokens if budget else 0,
        sample_budget=budget if request.copy_rows else None,
        mends=request.verify.mode in (VERIFY_MODE_UNSPECIFIED, VERIFY_MODE_MEND),
        repairs=bool(request.response_schema and profile and profile.schemas is not SchemaSupport.ALWAYS),
        combines=bool(request.combine_prompt),
        reuses=bool(request.reuse_job_id),
        model=Supplier(tariff=model.tariff, tier=neural.service_tier),
        ocr=Supplier(tariff=ocr.tariff),
        is_ocr_by_page=has_ocr_endpoint(ocr.endpoint),
    )
    return await running.resources.readers.run(running.owner, estimate_file, plan, options)
