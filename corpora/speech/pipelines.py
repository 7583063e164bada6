"""The file behind a shell command that only converts it. The command is read and never run."""

import re
import shlex
from pathlib import PurePosixPath
from typing import NamedTuple

from corpora.errors import UnusableError

COMMAND_REASON = "audio comes from a command, which is never run; convert it to a file"

# Each program's whole argument list, allowing only what leaves the times as they are.
# Arguments are joined by tabs, since a file's name may hold spaces.
_FILE = r"(?P<file>[^-\t][^\t]*|-)"
_FFMPEG_FLAGS = r"-(?:nostdin|hide_banner|nostats|y|vn)|-(?:v|loglevel|threads|f)\t[\w+]+"
_FFMPEG_OUTPUT = r"-(?:ar|ac|ab|acodec|c:a|sample_fmt)\t\w+"
_FFMPEG_CHANNEL = r"(?:-map_channel\t0\.0\.|-(?:af|filter:a)\tpan=(?:mono|1c)\|c0=c)(?P<from0>\d)"
_SOX_FLAGS = r"-[qGRD]|-V\d?|-t\t?\w+"
_SOX_OUTPUT = r"-[rbce]\t?[\w.-]+|-[Ls]"
_SOX_EFFECTS = r"remix\t(?:(?P<from1>[1-9])|-)|rate(?:\t-\w)*\t[\d.]+k?|channels\t1|dither"
_PLAIN = {
    "cat": _FILE,
    "flac": rf"(?:(?:-[cdsf]+|--(?:decode|stdout|(?:totally-)?silent))\t)+{_FILE}(?:\t-[cdsf]+)*",
    "sph2pipe": rf"(?:(?:-p|-f\t(?:wav|rif|sph)|-c\t(?P<from1>[12]))\t)*{_FILE}",
    "sox": (
        rf"(?:(?:{_SOX_FLAGS})\t)*{_FILE}\t(?:(?:{_SOX_FLAGS}|{_SOX_OUTPUT})\t)*-"
        rf"(?:\t(?:{_SOX_EFFECTS}))*"
    ),
    "ffmpeg": (
        rf"(?:(?:{_FFMPEG_FLAGS})\t)*-i\t{_FILE}\t"
        rf"(?:(?:{_FFMPEG_FLAGS}|{_FFMPEG_OUTPUT}|{_FFMPEG_CHANNEL})\t)*(?:-|pipe:1?|/dev/stdout)"
    ),
}
_PIPED_IN = {"-", "pipe:", "pipe:0", "/dev/stdin"}
_SILENCING = re.compile(r"\s2>\s*/dev/null")
_LONGEST_COMMAND = 10_000


class Source(NamedTuple):
    file: str
    channel: int | None = None


def source_of(command: str) -> Source:
    """The file and channel that a plain `ffmpeg`, `sox`, `flac` or `sph2pipe` line reads."""
    file, channel = None, None
    for program, *arguments in _stages(command):
        pattern = _PLAIN.get(PurePosixPath(program).name)
        match = pattern and re.fullmatch(pattern, "\t".join(arguments))
        # The first stage reads the file, and each later one the stage before it.
        if not match or (match["file"] in _PIPED_IN) == (file is None):
            raise UnusableError(COMMAND_REASON)
        file = file or match["file"]
        for group, first in (("from0", 0), ("from1", 1)):
            if channel is None and (number := match.groupdict().get(group)):
                channel = int(number) - first
    if file is None:
        raise UnusableError(COMMAND_REASON)
    return Source(file, channel)


def _stages(command: str) -> list[list[str]]:
    if len(command) > _LONGEST_COMMAND:
        raise UnusableError(COMMAND_REASON)
    words = shlex.shlex(_SILENCING.sub("", command), posix=True, punctuation_chars=True)
    words.whitespace_split, words.commenters = True, ""
    stages: list[list[str]] = [[]]
    try:
        for word in words:
            if word == "|":
                stages.append([])
            else:
                stages[-1].append(word)
    except ValueError as error:
        raise UnusableError(COMMAND_REASON) from error
    return [stage for stage in stages if stage]
