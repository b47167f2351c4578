"""Calls to the app's own gRPC services, which a read can do without."""
