"""Rating any model's answers to a release's questions."""
