"""What a node tells Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

RPCS = Counter("chunkchef_rpcs", "Calls to the API.", ["method", "code"])
JOBS_RUNNING = Gauge("chunkchef_jobs_running", "Jobs that this node holds.")
JOBS_ENDED = Counter("chunkchef_jobs_ended", "Jobs that this node ended.", ["status"])
JOB_SECONDS = Histogram(
    "chunkchef_job_seconds", "From Create to a job's end.", buckets=(0.1, 0.5, 1, 5, 15, 60, 300, 1800, 7200)
)
MODEL_CALLS = Counter("chunkchef_model_calls", "Requests to models, repairs and retries included.")
TOKENS = Counter("chunkchef_tokens", "Tokens that providers reported.", ["kind"])
OCR_PAGES = Counter("chunkchef_ocr_pages", "Pages and pictures read by OCR.")
WEBHOOK_ATTEMPTS = Counter("chunkchef_webhook_attempts", "Webhook attempts, by the state after.", ["state"])
WORKER_FAULTS = Counter("chunkchef_worker_faults", "Worker processes that crashed or ran out of time.")
