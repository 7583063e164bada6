"""The words by which a transcriber's note is told from speech. The grammar is English."""

import re

from corpora.language.conventions.small_words import hesitation
from corpora.language.names import ENGLISH
from corpora.language.particles import PARTICLES


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


HESITATION = hesitation(ENGLISH)
# A word such as "makin", which may be one in -ing without its g.
ENDS_IN_IN = (
    r"(?!(?:begin|within|cabin|cousin|basin|origin|margin|ruin|join|coin|robin|violin)\b)"
    r"[a-z]{0,15}[aeiouy][a-z]{0,15}(?<!a)in"
)

# Stems, each of which stands for any word that it begins.
_NOTE_STEMS = """
    laugh chuckl giggl cough sneez sniff sigh gasp groan grunt moan yawn snort sob whisper mumbl
    mutter murmur stutter stammer shout scream yell cheer applau clap whistl hiccup swallow gulp
    breath inhal exhal inbreath outbreath lipsmack smack throat click tongue vocal vocnoise nonvocal
    nois silen paus music static beep buzz rustl squeak creak slam knock bark chatter crosstalk
    background overlap interrupt inaudib unintelligib indistinct indiscernib incomprehensib unclear
    garbl muffl distort redact anonym censor bleep expletive transcri cutoff disfmarker hesitat
    filler foreign gestur shrug imitat sarcas narrat
"""
_NOTE_WORDS = """
    sil sp spn unk unknown other gap sic ph tsk nod nods nodding cry cries crying sings singing
    hums humming ring rings ringing phone telephone tape recording audio microphone mic camera
    voice tone aside speech speaks speaking name blank cut fade fades trails response audible
    lacht lachen gelächter hustet husten seufzt räuspern räuspert musik beifall geräusch
    unverständlich gelach hoest kucht zucht muziek stilte onverstaanbaar rire rires toux soupir
    musique bruit risa risas música aplausos ruido ininteligible risos ruído risate musica rumore
"""
_NOTE = re.compile(
    rf"\b(?:(?:{'|'.join(_NOTE_STEMS.split())})|(?:{'|'.join(_NOTE_WORDS.split())})\b)",
    re.IGNORECASE,
)

SUBJECTS = _words("i you he she we they who will would could should might must i'll we'll didn't")
FORMS_OF_BE = _words("am is are was were been be i'm you're he's she's we're they're")
PREPOSITIONS = _words("to of for with at from by as into about while").union(PARTICLES)
DETERMINERS = _words("a an the this that these those my your his her its our their some any")
OBJECTS = _words("it me him us them")
FUNCTION_WORDS = (
    SUBJECTS
    | FORMS_OF_BE
    | PREPOSITIONS
    | DETERMINERS
    | OBJECTS
    | _words("""
        and but or so because if when then than what which where why how there here not just too
        do does did have has had can don't doesn't can't won't wasn't isn't it's that's there's
        i've i'd we've you've yes yeah yep no nope okay ok right well sure really exactly like
    """)
)


def has_note_word(text: str) -> bool:
    """Whether the text names a sound, a manner of speaking or a gap in the transcript."""
    return _NOTE.search(text.replace("_", " ")) is not None
