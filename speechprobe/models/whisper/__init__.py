"""What the transformers and openai-whisper versions of Whisper share."""
