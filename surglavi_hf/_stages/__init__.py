"""Plain functions from records to records. They know nothing of caches or workers."""
