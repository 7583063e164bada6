"""The table of each label's best layer."""

import pandas as pd

from speechprobe.report.page import Table, fixed, interval
from speechprobe.report.profiles import MODEL_COLUMNS, label_title, layer_name, model_names


def peak_table(peaks: pd.DataFrame, layers: pd.DataFrame) -> Table:
    main = layers[layers["metric"].isin(["accuracy", "r2"])]
    by_label = dict(list(main.groupby("label")))
    acoustic = main[main["control"] == "acoustic"].set_index("label")["value"]
    names = model_names(peaks)
    cells = {
        "Label": [label_title(by_label[label]) for label in peaks["label"]],
        "Model": [names[key] for key in peaks[MODEL_COLUMNS].itertuples(index=False, name=None)],
        "Best layer": [*map(layer_name, peaks["layer"])],
        "Score": fixed(peaks["value"]),
        "95%": interval(peaks, "low", "high"),
        "Baseline": fixed(peaks["label"].map(main.groupby("label")["baseline"].first())),
        **({} if acoustic.empty else {"Log-mel": fixed(peaks["label"].map(acoustic))}),
        "Credible peak": ["yes" if is_credible else "no" for is_credible in peaks["credible"]],
    }
    caption = "Accuracy or R² at the best layer. Its interval allows for its having been picked."
    return Table("peaks", caption, pd.DataFrame(cells))
