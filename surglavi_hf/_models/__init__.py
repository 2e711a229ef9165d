"""Models, each behind a small protocol."""

import os

# ONNX Runtime, which runs the voice detector, the embeddings and the OCR, otherwise reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
