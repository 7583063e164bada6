"""Each language's hesitations and fillers, as patterns over folded text, and its "and"."""

from corpora.language.names import ENGLISH

AND = {
    "ca": "i", "da": "og", "de": "und", "es": "y", "fi": "ja", "fr": "et", "it": "e", "nl": "en",
    "no": "og", "pl": "i", "pt": "e", "ro": "și", "sv": "och", "tr": "ve",
}  # fmt: skip

# English "er", "um" and "em" are common words in German, Dutch and Portuguese.
_ANY_HESITATION = r"u+h+m*|e+h+m*|a+h+|h+m+|m+h*m+|oh"
_HESITATIONS = {
    ENGLISH: r"u+[hm]+|e+r+m*|e+h+m*|a+h+|h+m+|m+h*m+|huh|oh",
    "da": rf"{_ANY_HESITATION}|ø+h+m*|æ+h+m*",
    "de": rf"{_ANY_HESITATION}|[äö]+h+m*",
    "fr": rf"{_ANY_HESITATION}|h?eu+h+|heu|hum",
    "ja": r"えー+と?|えっと|あのー+|うーん",
    "nl": rf"{_ANY_HESITATION}|eu+h+m*|u+m+",
    "no": rf"{_ANY_HESITATION}|ø+h+m*",
    "pl": rf"{_ANY_HESITATION}|yy+|ee+",
    "pt": rf"{_ANY_HESITATION}|ahn|hum|éé+",
    "ru": r"э+м*|э(?:-э)+|м+м|хм+",
    "sv": rf"{_ANY_HESITATION}|[äö]+h+m*",
    "zh": r"[嗯呃]+",
}
_FILLERS = {
    ENGLISH: "you know|y'know|i mean|like|well|sort of|kind of|sorta|kinda|yeah|okay|sorry",
    "de": "also|halt|naja|na ja|sozusagen|quasi|weißt du|okay",
    "es": "o sea|pues|bueno|digamos",
    "fr": "ben|bah|enfin|du coup|tu vois|genre",
    "it": "cioè|insomma|diciamo|tipo|beh",
    "nl": "nou|zeg maar|weet je|ik bedoel|oké",
    "pt": "tipo|né|quer dizer",
}


def hesitation(language: str) -> str:
    return _HESITATIONS.get(language, _ANY_HESITATION)


def filler(language: str) -> str:
    """Words that may only fill a pause. A language with no list has its hesitations."""
    return _FILLERS.get(language, hesitation(language))
