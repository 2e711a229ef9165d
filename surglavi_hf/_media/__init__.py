"""Video and sound, on one clock. The only importer of PyAV."""
