"""How closely the logits of two run folders agree, such as with and without `--window trim`."""

import argparse
from pathlib import Path

import pandas as pd


def ordinary_logits(folder: Path) -> pd.Series:
    logits = pd.read_parquet(folder / "logits.parquet").query(
        "control == 'none' and variant == 'none'"
    )
    logits["model"] = logits["model"].str.split("/").str[-1]
    return logits.set_index(["model", "component", "experiment", "layer", "item"])["logit"]


def compare(first: Path, second: Path) -> pd.DataFrame:
    logits = {"a": ordinary_logits(first), "b": ordinary_logits(second)}
    pair = pd.concat(logits, axis=1, join="inner")
    rows = [
        (*labels, len(own), own["a"].corr(own["b"]), (own["a"] - own["b"]).abs().max())
        for labels, own in pair.groupby(pair.index.names[:-1])
    ]
    columns = [*pair.index.names[:-1], "items", "r", "largest_difference"]
    return pd.DataFrame(rows, columns=columns).round(5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs=2)
    print(compare(*parser.parse_args().runs).to_string(index=False))


if __name__ == "__main__":
    main()
