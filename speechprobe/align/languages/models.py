"""Each language's default CTC model. Only models whose licence allows any use are listed."""

_XLSR = {
    "ar": "arabic", "de": "german", "el": "greek", "es": "spanish", "fa": "persian",
    "fi": "finnish", "fr": "french", "hu": "hungarian", "it": "italian", "ja": "japanese",
    "nl": "dutch", "pl": "polish", "pt": "portuguese", "ru": "russian", "zh": "chinese-zh-cn",
}  # fmt: skip

# Apache 2.0, unless a comment says otherwise.
DEFAULT_MODELS = {
    **{code: f"jonatasgrosman/wav2vec2-large-xlsr-53-{name}" for code, name in _XLSR.items()},
    "ca": "softcatala/wav2vec2-large-xlsr-catala",
    "cs": "comodoro/wav2vec2-xls-r-300m-cs-250",
    "ko": "kresnik/wav2vec2-large-xlsr-korean",
    "no": "NbAiLab/nb-wav2vec2-300m-bokmaal",
    "ro": "gigant/romanian-wav2vec2",
    "sv": "KBLab/wav2vec2-large-voxrex-swedish",  # CC0
    "tr": "mpoyraz/wav2vec2-xls-r-300m-cv7-turkish",  # CC BY 4.0
    "uk": "Yehor/wav2vec2-xls-r-300m-uk-with-small-lm",
    "ur": "kingabzpro/wav2vec2-large-xls-r-300m-Urdu",
}
