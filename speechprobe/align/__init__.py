"""Word times: CTC search, boundary placement, WhisperX, and times that users bring."""

from pathlib import Path

BOUNDARY_WEIGHTS = Path(__file__).with_name("boundaries.safetensors")
