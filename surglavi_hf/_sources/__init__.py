"""Where the material comes from."""
