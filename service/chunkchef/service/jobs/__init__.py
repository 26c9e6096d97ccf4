"""The durable workflow: runs the stages, decides the status and sends webhooks.

`pipeline` takes each file through `planning` (read and cut), `asking`, `verifying` and `conclusion` (merge
and cite). What each has finished is stored as `pieces`, from which a job resumes.
"""
