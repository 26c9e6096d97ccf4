"""Imported by a worker process."""

import threading

from chunkchef.service.jobs.conclusion import conclude_file


def conclude_with_endless_evidence(file, plan, asked, options, **more):
    if options.evidence:
        threading.Event().wait()
    return conclude_file(file, plan, asked, options, **more)
