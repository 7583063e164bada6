"""Word and phone times: our aligner, WhisperX, and times that users bring.

Ours has two halves, joined in `aligner`: `listening` runs the networks, and `search` finds the
words in what they heard. It does so by the method in `english`, or by that in `languages`.
"""

VERSION = 3  # raise it when the same audio and text would get other times
