"""Writing a study's tables into its run folder."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from functools import reduce
from operator import or_
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from corpora.io.files import digest, replacing
from corpora.io.spreadsheets import as_text, write_csv
from speechprobe.keys import KEY_COLUMNS, NONE, Key
from speechprobe.recipes.verb_particle.folder import profile
from speechprobe.recipes.verb_particle.items.table import OPTIONAL_COLUMNS
from speechprobe.recipes.verb_particle.results import KeptSample
from speechprobe.recipes.verb_particle.statistics.analysis import Analysis
from speechprobe.recipes.verb_particle.statistics.joining import Logits
from speechprobe.recipes.verb_particle.verdict.rules import VERDICT_COLUMNS
from speechprobe.runs import behaviour
from speechprobe.runs.kept import table_digest
from speechprobe.runs.outputs import Outputs

SPREADSHEET_ROWS = 1_000_000
ITEM_COLUMNS = [
    *("item", "segment", "recording", "text", "char_start", "char_end"),
    *("split", "role", "word", "phrase", "start", "end", "experiment", "lemma"),
]
# These are always written, so that a script finds them even when nothing could be fitted.
_HEADERS = {
    "verdicts": VERDICT_COLUMNS,
    "effects": ["formula", "layer", "term", "mean", "sd", "q2.5", "q97.5", "p_gt_0"],
    "smooths": ["predictor", "edf", "F", "p"],
    "contrasts": ["predictor", "layer", "estimate", "se"],
}
TABLES = (
    *(*_HEADERS, "probes", "surfaces", "phrases", "collinearity", "permutations", "checks"),
    *("differences", "ranges", "agreement", "window_agreement", "sweep", "problems", "elsewhere"),
    *behaviour.TABLES,
    *profile.TABLES,
)

log = logging.getLogger(__name__)


def write_items(sample: KeptSample, folder: Path) -> None:
    """The placebos have a file of their own, so that no script takes them for the target's."""
    write_csv(_as_written(sample.items), folder / "items.csv")
    placebos = [_as_written(one.items).assign(placebo=w) for w, one in sample.placebos.items()]
    if placebos:
        write_csv(pd.concat(placebos).drop(columns="experiment"), folder / "placebo_items.csv")
    else:
        (folder / "placebo_items.csv").unlink(missing_ok=True)


def _as_written(items: pd.DataFrame) -> pd.DataFrame:
    table = items.reindex(columns=[*ITEM_COLUMNS, *filter(items.__contains__, OPTIONAL_COLUMNS)])
    # Spans index the text as it is written, which may have an apostrophe in front.
    shift = [len(as_text(text)) - len(text) for text in table["text"]]
    spans = {name: table[name] + shift for name in ("char_start", "char_end")}
    return table.assign(**spans)


def write_analysis(analysis: Analysis, logits: Logits | None, outputs: Outputs) -> None:
    """If the findings have changed, the report and draws that show the old ones are withdrawn."""
    tables: dict[str, pd.DataFrame | None] = dict.fromkeys(TABLES)
    tables |= {name: pd.DataFrame(columns=KEY_COLUMNS + rest) for name, rest in _HEADERS.items()}
    tables |= {name: t for name, t in analysis.tables.items() if name in TABLES and not t.empty}
    findings = (
        analysis.tables.get(name, pd.DataFrame())
        for name in ("effects", "verdicts", "checks", "elsewhere", "layers", *behaviour.TABLES)
    )
    outputs.renew("report", digest([*map(table_digest, findings)]))
    outputs.write_tables(tables)
    if logits:
        outputs.add("tables", [outputs.folder / "logits.parquet"])
        parts = (part for result in logits.results for part in logits.rows(result))
        _write_logits(parts, outputs.folder / "logits.parquet")
        outputs.write_tables({"logits": _main_logits(outputs.folder / "logits.parquet")})
    for draws in analysis.draws:
        from speechprobe.stats.draws import save_draws  # xarray takes a while to import

        path = outputs.folder / "draws" / draws.file_name
        save_draws(draws.posterior, path, draws.labels)
        outputs.add("report", [path])


def _main_logits(path: Path) -> pd.DataFrame:
    """The models' own rows, for logits.csv. Past a spreadsheet's size, the last layers' alone."""
    is_main = (pc.field("control") == NONE) & (pc.field("variant") == NONE)
    logits = ds.dataset(path).filter(is_main)
    if logits.count_rows() <= SPREADSHEET_ROWS:
        return pd.DataFrame(logits.to_table().to_pandas())
    log.info("logits.csv has the last layer alone, as the rest is too large. See logits.parquet.")
    layers = logits.to_table(["model", "component", "layer"]).group_by(["model", "component"])
    last = [
        (pc.field("model") == row["model"])
        & (pc.field("component") == row["component"])
        & (pc.field("layer") == row["layer_max"])
        for row in layers.aggregate([("layer", "max")]).to_pylist()
    ]
    return pd.DataFrame(logits.to_table(filter=reduce(or_, last)).to_pandas())


def _write_logits(parts: Iterable[tuple[Key, pd.DataFrame]], path: Path) -> None:
    """One key at a time, so that all keys are never in memory together."""
    first = [*KEY_COLUMNS, "layer", "item", "phrase", "logit", "phrase_count", "verb_count"]
    text = [*(name for name in KEY_COLUMNS if name != "seed"), "item", "phrase"]
    with replacing(path) as scratch, ExitStack() as stack:
        writer = None
        for key, rows in parts:
            labelled = key.label(rows).astype(dict.fromkeys(text, pd.StringDtype()))
            labelled = labelled.astype({"phrase_count": "Int64", "verb_count": "Int64"})
            ordered = labelled[[*first, *labelled.columns.difference(first, sort=False)]]
            table = pa.Table.from_pandas(ordered, preserve_index=False).replace_schema_metadata()
            writer = writer or stack.enter_context(pq.ParquetWriter(scratch, table.schema))
            writer.write_table(table.cast(writer.schema))
