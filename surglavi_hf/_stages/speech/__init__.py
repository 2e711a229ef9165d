"""From sound and transcripts to timed sentences."""
