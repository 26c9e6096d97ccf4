"""The gRPC service and the pipeline that it runs."""
