"""The gRPC service and the pipeline that it runs.

`api` takes a job and `jobs` leads each file through the stages, in this order:
`sources` (fetch, unpack), `reading` (a `Document` of rows and cells), `chunking` (excerpts of it),
`providers` (ask the model), `grounding` (the cell that prints each value), `answers` (check, merge).

Citations are made in `jobs.conclusion` if the job asks for evidence, and else when an answer is fetched,
by `answers.deferred_citations`.
"""
