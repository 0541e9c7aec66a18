"""Networks and their parts."""

import os

# Fetching a backbone should tell the hub nothing else. Its client reads this as timm imports it.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
