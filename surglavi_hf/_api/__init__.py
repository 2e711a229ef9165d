"""The public calls. Each command parses its arguments, makes one of these calls, and prints the result."""
