"""Files and formats: tables, audio, TextGrids and the hub."""
