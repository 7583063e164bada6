"""The manual's pages, and the examples in them."""

import re

from tests.support.builders import ROOT

PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}

_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def blocks(page, *languages):
    """Each fenced block in one of these languages, as (language, code)."""
    return [found for found in _BLOCK.findall(page.read_text("utf-8")) if found[0] in languages]


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def shell_lines(code):
    """The commands of a block, each on one line and without its comment."""
    lines = re.sub(r"\s*\\\n\s*", " ", code).splitlines()
    return [command for line in lines if (command := re.sub(r"\s+# .*", "", line).strip())]
