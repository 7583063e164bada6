"""`--column ROLE=NAME`: which column of a table to take for each role."""

import logging
from collections.abc import Collection, Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, field_validator

from speechprobe.settings.declaring import About, Settings, listed

# What --column can name: in a corpus, in counts and logits, and in responses.
CORPUS_ROLES = (
    *("audio", "text", "start", "end", "duration", "channel"),
    *("id", "speaker", "recording"),
)
COLUMN_ROLES = (
    *CORPUS_ROLES,
    *("phrase", "phrase_count", "verb_count", "layer", "logit", "item", "lemma", "repeat"),
    *("model", "revision", "component", "experiment", "control", "seed", "variant"),
    *("position", "word", "response", "measure", "region", "subject", "onset", "time"),
    *("occurrence", "word_start", "word_end", "item_set"),
)
_OF_ITEMS = "items."  # before a role, it keeps the choice from a corpus that is read too

log = logging.getLogger(__name__)


def _assignments(value: object) -> object:
    """A study file or Python may give a table of roles and names."""
    return [f"{k}={v}" for k, v in value.items()] if isinstance(value, Mapping) else listed(value)


def _role_and_name(choice: str) -> str:
    role, equals, name = (part.strip() for part in choice.partition("="))
    role = role.lower().replace("-", "_")
    if not equals or role.removeprefix(_OF_ITEMS) not in COLUMN_ROLES:
        raise ValueError(f"write it as ROLE=NAME, with a role among {', '.join(COLUMN_ROLES)}")
    return f"{role}={name}"


class ColumnSettings(Settings):
    panel = "Tables"

    column: Annotated[
        list[Annotated[str, AfterValidator(_role_and_name)]],
        BeforeValidator(_assignments),
        About(
            "ROLE=NAME", "The column to take for a role, as in audio=FilePath. ROLE= takes none."
        ),
    ] = []

    @property
    def chosen_columns(self) -> dict[str, str]:
        return dict(choice.split("=", 1) for choice in self.column)

    @property
    def columns_of_items(self) -> dict[str, str]:
        """The stimuli's columns by role. `items.text=NAME` comes before `text=NAME`."""
        choices = sorted(self.chosen_columns.items(), key=lambda one: one[0].startswith(_OF_ITEMS))
        return {role.removeprefix(_OF_ITEMS): name for role, name in choices}

    def warn_of_unused_columns(
        self, roles: Collection[str] = (), of_items: Collection[str] = ()
    ) -> None:
        """Warn of a role that is neither among the `roles` of the tables nor `of_items`.

        It is no error, since one study file may serve several commands.
        """
        used = {*roles, *of_items, *(_OF_ITEMS + role for role in of_items)}
        for role, name in self.chosen_columns.items():
            if name and role not in used:
                log.warning("--column %s=%s is not used: no table here has that role.", role, name)

    @field_validator("column")
    @classmethod
    def _one_for_each_role(cls, choices: list[str]) -> list[str]:
        if len({choice.partition("=")[0] for choice in choices}) < len(set(choices)):
            raise ValueError("give each role one column")
        return choices
