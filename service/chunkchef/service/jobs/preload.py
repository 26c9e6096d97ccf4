"""Imported once by the fork server, so that each worker starts warm. Rarer formats load on first use."""

import chunkchef.service.answers.mending
import chunkchef.service.jobs.conclusion
import chunkchef.service.jobs.worker_steps
import chunkchef.service.reading.pdf
import chunkchef.service.sources
import chunkchef.service.workers  # noqa: F401
