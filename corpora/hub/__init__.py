"""Data sets as the Hugging Face hub stores them, there or on disk."""
