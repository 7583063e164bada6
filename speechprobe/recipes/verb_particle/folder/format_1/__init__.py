"""Migrating a study of format 1, from its tables and whatever its store still holds."""
