"""The servicers, auth and request checks: the only part of the service that knows gRPC."""
