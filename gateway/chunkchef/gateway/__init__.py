"""The HTTP face of the service: a gRPC client that speaks JSON and serves the dashboard."""
