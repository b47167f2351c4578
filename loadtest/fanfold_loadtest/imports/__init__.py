"""`make import-bench`: large imports, killed halfway, beside those of a tenth of their size."""
