"""How closely two run folders agree in their logits and slopes, such as with `--window fast`."""

import argparse
from pathlib import Path

import pandas as pd

import speechprobe
from speechprobe.recipes.verb_particle.statistics.comparisons import last_layer_slopes

ORDINARY = "control == 'none' and variant == 'none'"


def ordinary_logits(folder: Path) -> pd.Series:
    logits = pd.read_parquet(folder / "logits.parquet").query(ORDINARY)
    logits["model"] = logits["model"].str.split("/").str[-1]
    return logits.set_index(["model", "component", "experiment", "layer", "item"])["logit"]


def compare(first: Path, second: Path) -> pd.DataFrame:
    logits = {"a": ordinary_logits(first), "b": ordinary_logits(second)}
    pair = pd.concat(logits, axis=1, join="inner")
    rows = [
        (*labels, len(both), both["a"].corr(both["b"]), (both["a"] - both["b"]).abs().max())
        for labels, both in pair.groupby(pair.index.names[:-1])
    ]
    columns = [*pair.index.names[:-1], "items", "r", "largest_difference"]
    return pd.DataFrame(rows, columns=columns).round(5)


def compare_slopes(first: Path, second: Path) -> pd.DataFrame:
    """The last layer's slopes, and their shift in the first run's posterior SDs."""
    before, after = (
        last_layer_slopes(speechprobe.Results(folder).table("effects"))
        .query(ORDINARY)
        .set_index(["component", "experiment", "term"])
        for folder in (first, second)
    )
    table = pd.DataFrame({"first": before["mean"], "sd": before["sd"], "second": after["mean"]})
    return table.assign(shift=(table["second"] - table["first"]) / table["sd"]).round(3)


def print_agreement(first: Path, second: Path) -> None:
    print(compare(first, second).to_string(index=False), compare_slopes(first, second), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs=2)
    print_agreement(*parser.parse_args().runs)


if __name__ == "__main__":
    main()
