"""From a corpus to the study's items: scan, tag, sample and align."""
