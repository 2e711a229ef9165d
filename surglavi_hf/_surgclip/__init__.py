"""The SurgCLIP model and its processor."""
