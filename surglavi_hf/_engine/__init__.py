"""The work folder, its cache, and workers here or on Ray. It knows nothing of surgery."""
