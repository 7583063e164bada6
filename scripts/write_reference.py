"""Write the manual's pages of commands and of the Python API from the code.

Run `python -m scripts.write_reference` after changing a flag's help or a public docstring.
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

import speechprobe
from speechprobe.commands.app import app

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
COMMANDS = get_command(app).commands  # type: ignore[attr-defined]

_NOTICE = "<!-- Written by `python -m scripts.write_reference`. Change the code, not this page. -->"
_STUDY_STEPS = ("run", "align", "probe", "analyze", "report", "fetch")
_QUESTIONS = ("transcribe", "lens", "intervene")

_COMMANDS_OPENING = """\
# Commands and flags

`speechprobe COMMAND --help` lists one command's flags. The [glossary](../glossary.md) explains the
words, and [Settings](settings.md) how to give a flag in a study file or in Python.
"""
_FLAGS_OPENING = f"""
Below, *study* stands for {", ".join(f"`{name}`" for name in _STUDY_STEPS)}; and *behaviour* for
{", ".join(f"`{name}`" for name in _QUESTIONS)}. `--no-` before a switch's name turns it off. A star
marks a flag that a run folder never [remembers](settings.md#what-a-folder-remembers).
"""
_API_OPENING = """\
# Python API

Every name here is in the `speechprobe` package. `**settings` are the [flags](commands.md), with
`_` for `-`. For examples, see [Your own question in Python](../how-to/python.md); for the words,
the [glossary](../glossary.md).
"""


def pages() -> dict[Path, str]:
    """What each page should hold."""
    lines = {"commands.md": _commands_page(), "api.md": _api_page()}
    return {FOLDER / name: "\n".join([_NOTICE, "", *page]) + "\n" for name, page in lines.items()}


def _commands_page() -> Iterator[str]:
    yield from (_COMMANDS_OPENING, "| Command | Does |", "| --- | --- |")
    for name, command in COMMANDS.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        shown = [p.name.upper() if p.required else f"[{p.name.upper()}.toml]" for p in arguments]
        yield f"| `{' '.join([name, *shown])}` | {_cell(command.help)} |"
    yield _FLAGS_OPENING.rstrip()
    panels = defaultdict(list)
    for (panel, *row), users in _flag_users().items():
        panels[panel].append(f"| {' | '.join(row)} | {_abridged(users)} |")
    for panel, rows in panels.items():
        yield from ("", f"## {panel}", "", "| Flag | Meaning | Commands |", "| --- | --- | --- |")
        yield from rows


def _flag_users() -> dict[tuple[str, str, str], list[str]]:
    """The commands that have each flag, by its heading, its spelling and its help."""
    kinds = {
        entry.callback.__name__: getattr(entry.callback, "settings", None)
        for entry in app.registered_commands
        if entry.callback
    }
    users = defaultdict(list)
    for name, command in COMMANDS.items():
        for flag in (p for p in command.params if p.param_type_name == "option"):
            about = kinds[name].about().get(flag.name)
            star = "" if about and about.remembered else "*"
            spelling = f"`{' '.join(filter(None, (flag.opts[0], flag.metavar)))}`{star}"
            users[flag.rich_help_panel, spelling, _cell(flag.help)].append(name)
    return users


def _abridged(users: list[str]) -> str:
    for short, group in (("*study*", _STUDY_STEPS), ("*behaviour*", _QUESTIONS)):
        if set(group) <= set(users):
            users = [*(name for name in users if name not in group), short]
    return ", ".join(sorted(users))


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _api_page() -> Iterator[str]:
    yield _API_OPENING.rstrip()
    for name in sorted(speechprobe.__all__, key=lambda name: (name[0].isupper(), name)):
        value = getattr(speechprobe, name)
        yield from ("", f"## {name}", "")
        if inspect.isfunction(value):
            yield from (f"`{_signature(value)}`", "")
        yield _docstring(value)
        if methods := [*_methods(value)]:
            yield from ("", "| Method | Gives |", "| --- | --- |")
            yield from (f"| `{_signature(m)}` | {_cell(_docstring(m))} |" for m in methods)


def _methods(value: Any) -> Iterator[Any]:
    for name, member in vars(value).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            yield member


def _signature(function: Any) -> str:
    """Names and defaults, without the types."""
    signature = inspect.signature(function)
    kept = (p for p in signature.parameters.values() if p.name != "self")
    plain = inspect.Signature([p.replace(annotation=p.empty) for p in kept])
    return f"{function.__name__}{plain}"


def _docstring(value: Any) -> str:
    """A dataclass without one is given its signature, which does not count."""
    text = inspect.cleandoc(value.__doc__ or "")
    if not text or re.match(rf"{value.__name__}\(", text):
        raise ValueError(f"{value.__qualname__} is public, and needs a docstring.")
    return text


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content, "utf-8")
