"""Brackets in a transcript: around a note, which goes, or around speech, which stays.

No style of bracket settles it. Square ones hold comments in one convention and overlapping speech
in the next, and round ones hold pauses, doubtful hearings or a writer's aside. So the words decide,
and in doubt they are a note: speech that is left out forms no phrase, but a note that is left in
could. Outside English only their number decides.
"""

import re
from itertools import takewhile

from corpora.language.conventions.small_words import hesitation
from corpora.language.names import ENGLISH
from corpora.language.transcripts.vocabulary import (
    DETERMINERS,
    FORMS_OF_BE,
    FUNCTION_WORDS,
    OBJECTS,
    PREPOSITIONS,
    SUBJECTS,
    has_note_word,
)
from corpora.language.words import fold

GAP = "\ue000"  # stands where a mark was, until the text has been cut into segments

_PLAIN_STYLES = str.maketrans("（）［］【】〔〕⟦⟧｛｝＜＞⟨⟩〈〉", "()[][][][]{}<><><>")  # noqa: RUF001
_BRACKETED = re.compile(
    r"""\(\([^()]{0,999}\)\) | \([^()]{0,999}\) | \[[^][]{0,999}\] | \{[^{}]{0,999}\}
    | <[^<>]{0,999}>
    | (?<![\w/*#+]) (?P<sign>/|\*\*?|\#|\+\+?) (?!\s)[^/*#+\n]{1,99}(?<!\s) (?P=sign) (?!\w)""",
    re.VERBOSE,
)
_SIGNS = "()[]{}<>/*#+"
_DEEPEST = 3

# Switchboard and Buckeye name a sound that lies over a word; the Treebank names a word's use.
_SPOKEN_THROUGH = re.compile(
    r"(?:\[(?i:laughter)-|<(?:LAUGH|EXT|NOISE|VOCNOISE)-|\{[ACDEF] )([^][<>{}]+)[]>}]"
)
_MISPRONOUNCED = re.compile(r"\[[a-z']+/([a-z']+)\]")
_PARTIAL_WORD = re.compile(r"(?<!\S)(-\[[\w']+\])?([\w']+)(\[[\w']+\]-)?(?!\S)")
_FAST_TALK = re.compile(r"(?<!\S)>(\w[^<>]{0,200})(?<!\s)<")
_CHAT_SCOPE = re.compile(r"<([^<>]{1,999})>(?= ?\[[^\w\s])")
_MATCHED_SIGNS = re.compile(r"([\[<])(\d|@|[A-Z]{1,3}) ([^][<>]{1,999}) \2[]>]")
_UNCLOSED = re.compile(r"[(\[{<]\w+[]})>]?(?![^(\[{<]{0,999}[]})>])")
_QUOTED_WORD = re.compile(r"«\w+»|\|\w+\|")
_SPEECH = re.compile(rf"[\w\s'’\"“”.,;?!…–—{GAP}-]+")
_WORD = re.compile(r"[\w']+")

_LONGEST_PIECE = 4  # letters of a word that lie in a bracket, as in (be)cause
_SHORTEST_ASIDE = 3  # words
_LONGEST_DIRECTION = 6  # words, as in "to the man at the door"
_CONTEXT = 30  # characters


def resolve_brackets(text: str, language: str) -> str:
    """The text with GAP for each note, and without the brackets that only mark speech."""
    text = text.translate(_PLAIN_STYLES)
    text = _FAST_TALK.sub(r"\1", text)
    text = _CHAT_SCOPE.sub(r"\1", text)
    text = _MATCHED_SIGNS.sub(r"\3", text)
    text = _PARTIAL_WORD.sub(_spoken_part, text)
    text = _MISPRONOUNCED.sub(r"\1", text)
    text = _SPOKEN_THROUGH.sub(lambda m: GAP if has_note_word(m[1]) else m[1], text)
    is_upper = text.isupper()
    for _ in range(_DEEPEST):
        text = _BRACKETED.sub(lambda bracket: _resolve(bracket, is_upper, language), text)
    for doubtful in (_UNCLOSED, _QUOTED_WORD):
        text = doubtful.sub(lambda found: GAP if has_note_word(found[0]) else found[0], text)
    return re.sub(r"[][{}<>]", "", text)  # where an overlap starts is often all that is marked


def _spoken_part(word: re.Match[str]) -> str:
    """Of `wri[ting]-` only "wri" was said. What is left of `up[set]-` is not the word "up"."""
    if not word[1] and not word[3]:
        return word[0]
    return GAP if fold(word[2]) in FUNCTION_WORDS else f"{word[2]}-"


def _resolve(bracket: re.Match[str], is_upper: bool, language: str) -> str:
    inside = bracket[0].strip(_SIGNS)
    before = bracket.string[max(0, bracket.start() - _CONTEXT) : bracket.start()]
    after = bracket.string[bracket.end() : bracket.end() + _CONTEXT]
    words = _WORD.findall(fold(inside))
    if not words or not _SPEECH.fullmatch(inside) or has_note_word(inside):
        return GAP
    if bracket[0][0] in "([" and inside[0].isalpha() and inside[-1].isalpha():
        joined = [words[0]] * before[-1:].isalpha() + [words[-1]] * after[:1].isalpha()
        if joined and max(map(len, joined)) <= _LONGEST_PIECE and words[0] not in ("uh", "um"):
            return inside
    is_code = inside.isupper() and not is_upper and inside != "I"
    is_speech = (
        _is_speech(words, before, after) if language == ENGLISH else len(words) > _LONGEST_DIRECTION
    )
    if (
        is_code
        or not is_speech
        or re.fullmatch(rf"(?:(?:{hesitation(language)})\b\W*)+", fold(inside))
    ):
        return GAP
    is_aside = bracket[0][0] == "(" and bracket[0][1] != "(" and len(words) >= _SHORTEST_ASIDE
    return bracket[0] if is_aside else f"{' ' * before[-1:].isalnum()}{inside} "


def _is_speech(words: list[str], before: str, after: str) -> bool:
    previous, following = fold(before).split()[-1:], _WORD.findall(fold(after))[:1]
    # Without these words the sentence would lack its verb: he [picked] up the pen.
    needs_verb = SUBJECTS.intersection(previous) or (
        FORMS_OF_BE.intersection(previous) and words[0].endswith("ing")
    )
    follows_verb = PREPOSITIONS | DETERMINERS | OBJECTS
    if needs_verb and follows_verb.intersection(following):
        return True
    if _is_stage_direction(words):
        return False
    if len(words) > _LONGEST_DIRECTION or words[0] == "up":
        return True
    starts_like_speech = words[0] in FUNCTION_WORDS - PREPOSITIONS
    if words[0] in DETERMINERS and len(words) <= _SHORTEST_ASIDE:  # an editor's: she [the nurse]
        is_object = (PREPOSITIONS | FORMS_OF_BE).intersection(previous)
        starts_like_speech = bool(is_object) and not DETERMINERS.intersection(following)
    is_in_sentence = before.rstrip()[-1:].isalpha() or after.lstrip()[:1].islower()
    ends_like_speech = words[-1] in FUNCTION_WORDS and (is_in_sentence or len(words) == 1)
    return starts_like_speech or ends_like_speech


def _is_stage_direction(words: list[str]) -> bool:
    """Directions are told in the present tense: "picks up paper", "a child shouting"."""
    opening = takewhile(lambda word: word not in PREPOSITIONS, words[:3])
    is_present = any(
        word not in FUNCTION_WORDS and re.search(r"[^su']s$|..ing$", word) for word in opening
    )
    return is_present and not {"i", "you", "we", "my", "was", "were"}.intersection(words)
