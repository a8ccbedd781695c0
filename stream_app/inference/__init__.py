"""Model bundles, and turning utterances into verdicts with them."""

import os

# Unless this is set before its import, ONNX Runtime sends usage reports to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
