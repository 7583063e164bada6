"""English, by its phones: `sounds` scores them, `boundaries` places them, `confidence` judges."""

from pathlib import Path

SOUND_WEIGHTS = Path(__file__).with_name("sounds.safetensors")
CONFIDENCE_WEIGHTS = Path(__file__).with_name("confidence.safetensors")
