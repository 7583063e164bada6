"""The manual says what the code does, and its links lead somewhere."""

import re
import tomllib

from scripts import write_reference
from speechprobe.recipes.verb_particle.settings import StudySettings
from tests.support.builders import ROOT
from tests.support.pages import PAGES, blocks, prose

ALL_PAGES = [*PAGES.values(), ROOT / "CHANGELOG.md"]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def test_the_reference_is_as_the_code_has_it():
    stale = [p.name for p, text in write_reference.pages().items() if p.read_text("utf-8") != text]
    assert stale == [], "Run `python -m scripts.write_reference`."


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in ALL_PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(ROOT.glob("docs/**/*.md")) <= {target for target, _ in links(PAGES["README"])}
    assert set(ROOT.glob("docs/images/*")) <= {t for page in ALL_PAGES for t, _ in links(page)}


def test_every_flag_that_the_prose_names_exists():
    commands = write_reference.COMMANDS.values()
    known = {name for c in commands for p in c.params for name in (*p.opts, *p.secondary_opts)}
    of_benchmarks = "".join(file.read_text("utf-8") for file in ROOT.glob("benchmarks/*.py"))
    known |= {"--help", "--version", "--nthreads", *re.findall(r'"(--[\w-]+)"', of_benchmarks)}
    unknown = [
        f"{page.name}: {flag}"
        for page in ALL_PAGES
        for flag in re.findall(r"(?<=[` ])--[a-z][a-z-]*[a-z]\b(?!-)", prose(page))
        if flag not in known
    ]
    assert unknown == []


def test_the_study_files_in_the_manual_are_valid():
    files = [tomllib.loads(code) for page in PAGES.values() for _, code in blocks(page, "toml")]
    assert files
    for values in files:
        assert StudySettings.checked(values).model_fields_set == values.keys()


def test_troubleshooting_quotes_real_messages():
    """A row's first cell is a message, with … for the parts that vary."""
    files = [file for name in ("corpora", "speechprobe") for file in (ROOT / name).rglob("*.py")]
    source = "".join(file.read_text("utf-8") for file in files)
    strings = re.sub(r'"\n +f?"', "", source)  # a long message is written in parts
    cells = re.findall(r"(?m)^\| (`.*?`) \|", prose(PAGES["troubleshooting"]))
    parts = [part for cell in cells for q in re.findall("`(.*?)`", cell) for part in q.split("…")]
    assert len(cells) > 20
    assert [part for part in parts if part.strip() not in strings] == []
