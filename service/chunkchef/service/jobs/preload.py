"""Imported once by the fork server, so that each worker starts warm. Rarer formats load on first use."""

import pebble  # noqa: F401

import chunkchef.service.jobs.conclusion
import chunkchef.service.jobs.steps
import chunkchef.service.reading.pdf
import chunkchef.service.sources  # noqa: F401
