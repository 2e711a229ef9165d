"""Training SurgCLIP on a hierarchy release."""
