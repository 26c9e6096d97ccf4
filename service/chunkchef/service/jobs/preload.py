"""Imported once by the fork server, so that each worker starts warm. Rarer formats load on first use."""

import gc

import chunkchef.service.jobs.conclusion
import chunkchef.service.jobs.steps
import chunkchef.service.reading.pdf
import chunkchef.service.sources
import chunkchef.service.workers  # noqa: F401

# Reading a page makes thousands of small objects and hardly a cycle, so workers collect garbage less often.
gc.freeze()
gc.set_threshold(50_000)
