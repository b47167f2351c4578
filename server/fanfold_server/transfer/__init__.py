"""Moving data in and out: imports, exports and the deferred writes of a change log."""
