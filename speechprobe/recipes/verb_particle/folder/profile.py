"""The layer profile that a study's folder keeps."""

from dataclasses import dataclass, field

import pandas as pd

from corpora.ledger import Ledger
from corpora.opening import SAMPLE
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.runs.kept import Kept

TABLES = ("layers", "peaks")

_SLOT = "profile "  # and a table's name, or "drops"


@dataclass(frozen=True)
class Profile:
    """Without `tables`, the cautions say why. `made_from` is a hash of its units and models."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    ledgers: list[Ledger] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    methods: str = ""
    made_from: str = ""


def wants_profile(settings: StudySettings) -> bool:
    return settings.corpus == SAMPLE if settings.layer_profile is None else settings.layer_profile


def keep_profile(kept: Kept, profile: Profile) -> None:
    facts = {name: getattr(profile, name) for name in ("cautions", "methods", "made_from")}
    for name in TABLES:
        kept.put(_SLOT + name, profile.tables.get(name, pd.DataFrame()), facts)
    kept.put_ledgers(_SLOT + "drops", profile.ledgers)


def kept_profile(kept: Kept) -> Profile | None:
    tables = {}
    for name in TABLES:
        if not (found := kept.get(_SLOT + name)):
            return None
        tables[name], facts = found
    filled = {name: table for name, table in tables.items() if not table.empty}
    return Profile(filled, kept.get_ledgers(_SLOT + "drops"), **facts)


def forget_profile(kept: Kept) -> None:
    for name in (*TABLES, "drops"):
        kept.slots.pop(_SLOT + name, None)
