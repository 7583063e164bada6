"""Word and phone times: our aligner, WhisperX, and times that users bring.

Ours runs `listening` (the networks), `letters` (which words were said, and about where),
`boundaries` (their phones and edges) and `confidence`, joined in `aligner`.
"""

from pathlib import Path

VERSION = 3  # raise it when the same audio and text would get other times
SOUND_WEIGHTS = Path(__file__).with_name("sounds.safetensors")
CONFIDENCE_WEIGHTS = Path(__file__).with_name("confidence.safetensors")
