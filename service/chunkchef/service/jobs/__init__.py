"""The durable workflow: runs the stages, decides the status and sends webhooks."""
