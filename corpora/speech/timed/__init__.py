"""Transcripts with times, which cut their recording: subtitles, tiers and CHAT."""
