"""`layers` on subset XS of the reference speech. Run `command` first: the others use its folder.

command  times the whole command, once the speech is aligned
times    compares phone accuracy at our phone times and at the reference's
solver   compares the probes with a plain scikit-learn loop, in CPU seconds on one thread
"""

import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, log_loss, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import speechprobe
from benchmarks.measuring import run_cli
from benchmarks.reference import data_parser
from corpora.units.patterns import Pattern
from speechprobe.analyses.layers.nested import held_out_predictions
from speechprobe.analyses.layers.solvers import Classes, Numbers
from speechprobe.engine.selecting import select_units
from speechprobe.engine.store import Store
from speechprobe.recipes.layers.settings import LayerSettings

CORPUS = "speech/gigaspeech-layout"
MODELS = ("openai/whisper-tiny", "facebook/wav2vec2-base-960h")
LABELS = ("phone", "speaker", "f0")


def aligned_phones(data: Path, out: Path) -> pd.DataFrame:
    """Every phone of the segments that the command takes."""
    corpus, store = speechprobe.open_corpus(data / CORPUS, subset="XS"), out / "store"
    enough = LayerSettings().max_units
    words, _ = select_units(corpus, Pattern.parse("[*]"), None, Store(store), enough=enough)
    return speechprobe.split_into_phones(words, store=store)


def command(data: Path, out: Path) -> None:
    aligned_phones(data, out)
    for step in ("vectors", "pitch", "layer-probes"):
        shutil.rmtree(out / "store" / step, ignore_errors=True)
    flags = [*(f"--label={label}" for label in LABELS), *(f"--model={model}" for model in MODELS)]
    source = "--corpus", data / CORPUS, "--subset", "XS", "--unit", "phone"
    print(run_cli("layers", *source, *flags, "--out", out))


def times(data: Path, out: Path) -> None:
    """On the probed phones of the words to which the reference gives the same phones."""
    ours, word = aligned_phones(data, out), ["segment", "position"]
    theirs = pd.read_csv(data / "speech/reference-phones.csv.gz", keep_default_na=False)
    theirs = theirs.rename(columns={"index": "position"})
    theirs["phone"] = theirs["phone"].str.replace(r"\d", "", regex=True)
    for table in (ours, theirs):
        table["said"] = table.groupby(word)["phone"].transform("-".join)
    theirs["part"] = theirs.groupby(word).cumcount()
    probed = speechprobe.Results(out).table("units").dropna(subset="label_phone")["item"]
    keys = [*word, "part", "phone", "said"]
    moved = ours[ours["item"].isin(probed)].drop(columns=["start", "end"]).merge(theirs, on=keys)
    print(f"{len(moved):,} of {len(probed):,} phones")
    timed = {"ours": ours[ours["item"].isin(moved["item"])], "reference": moved}
    for model in MODELS:
        scores = {}
        for name, units in timed.items():
            read = speechprobe.activations(model, units, store=out / "store")
            # Without words there is no control task, which would double the time.
            bare = read.of(units.drop(columns=["word", "part"]))
            table = speechprobe.probe(bare, "phone", store=out / "store")
            scores[name] = 100 * table.set_index(["model", "layer"])["value"]
        compared = pd.DataFrame(scores).eval("difference = ours - reference")
        print(compared.round(1).to_string(), flush=True)


def plain_loop(features: np.ndarray, outcome: Classes | Numbers, folds: np.ndarray) -> np.ndarray:
    """The same folds, penalties and inner folds, with a fit from scratch for each."""
    values, count = outcome.values, folds.max() + 1

    def fitted(penalty: float, rows: np.ndarray):
        is_numeric = isinstance(outcome, Numbers)
        model = Ridge(penalty) if is_numeric else LogisticRegression(C=1 / penalty, max_iter=1000)
        return make_pipeline(StandardScaler(), model).fit(features[rows], values[rows])

    def loss(penalty: float, fold: int, inner: int) -> float:
        model, held = fitted(penalty, (folds != fold) & (folds != inner)), folds == inner
        if isinstance(outcome, Numbers):
            return np.square(model.predict(features[held]) - values[held]).sum()
        held &= np.isin(values, model.classes_)
        chances = model.predict_proba(features[held])
        return log_loss(values[held], chances, normalize=False, labels=model.classes_)

    predicted = np.empty_like(values)
    for fold in range(count):
        neighbours = (fold - 1) % count, (fold + 1) % count
        losses = [sum(loss(p, fold, inner) for inner in neighbours) for p in outcome.penalties]
        best = fitted(outcome.penalties[np.argmin(losses)], folds != fold)
        predicted[folds == fold] = best.predict(features[folds == fold])
    return predicted


def solver(data: Path, out: Path) -> None:
    phones, table = aligned_phones(data, out), speechprobe.Results(out).table("units")
    methods = {
        "ours": lambda x, y, folds: held_out_predictions(x, [y], folds)[0],
        "plain": plain_loop,
    }
    rows = []
    for label in ("phone", "f0"):
        probed = table.dropna(subset=f"label_{label}")
        units = phones.set_index("item").loc[probed["item"]].reset_index()
        read = speechprobe.activations(MODELS[0], units, store=out / "store")
        values, folds = probed[f"label_{label}"], probed[f"fold_{label}"].to_numpy(int)
        if label == "f0":
            outcome, score = Numbers(values.to_numpy()), r2_score
        else:
            outcome, score = Classes(pd.factorize(values)[0], values.nunique()), accuracy_score
        for layer in (0, read.layers - 1):
            features = read.layer(layer)
            for name, method in methods.items():
                with threadpool_limits(1):
                    start, predicted = time.process_time(), method(features, outcome, folds)
                    seconds = time.process_time() - start
                rows.append((label, layer, name, seconds, 100 * score(outcome.values, predicted)))
    found = pd.DataFrame(rows, columns=["label", "layer", "method", "seconds", "score"])
    found = found.pivot(index=["label", "layer"], columns="method")
    seconds, scores = found["seconds"].sum(), found["score"]
    print(found.round(2).to_string())
    print(
        f"{seconds['plain'] / seconds['ours']:.1f} times as fast. Scores differ by at most"
        f" {(scores['ours'] - scores['plain']).abs().max():.2f} points."
    )


def main() -> None:
    parts = {part.__name__: part for part in (command, times, solver)}
    parser = data_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--out", type=Path, default=Path("runs/layers-benchmark"))
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data, arguments.out.resolve())


if __name__ == "__main__":
    main()
