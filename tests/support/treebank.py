"""Gold tags from the reference treebanks."""


def gold_sentences(folder):
    """Each sentence's text, and its tokens as (start, form, part of speech)."""
    for file in sorted(folder.glob("*.conllu")):
        for block in file.read_text("utf-8").strip().split("\n\n"):
            lines = block.splitlines()
            text = next(
                line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")
            )
            tokens, position = [], 0
            for number, form, _, upos, *_ in (line.split("\t") for line in lines if "\t" in line):
                if number.isdigit():
                    start = text.find(form, position)
                    position = start + len(form) if start >= 0 else position
                    tokens.append((start, form, upos))
            yield text, tokens
