"""Imported by a worker process."""

import threading

from chunkchef.service.jobs.conclusion import conclude_document


def conclude_with_endless_evidence(file, document, read, asked, options, **more):
    if options.evidence:
        threading.Event().wait()
    return conclude_document(file, document, read, asked, options, **more)
