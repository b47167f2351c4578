"""The gRPC services: authentication, validation, admission and error statuses."""
