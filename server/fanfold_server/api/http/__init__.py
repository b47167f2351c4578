"""The same RPCs over HTTP, by the Connect protocol."""
