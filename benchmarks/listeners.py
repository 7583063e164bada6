"""Random slopes on Provo's readers and a binomial model on listeners, beside lme4 1.1-31."""

import time

import numpy as np
import pandas as pd
from wordfreq import zipf_frequency

from benchmarks.reference import data_parser
from speechprobe.stats.regression import fit_formula

READING = "log(first_pass) ~ length + zipf + (1 + length + zipf|subject) + (1|text_id:word_number)"
HEARING = "response == target ~ snr + target_frequency + masker + (1|id) + (1|target)"
# lme4's estimates, standard errors, and SDs and correlations, on z-scored predictors.
LME4 = {
    READING: (
        [5.401418, 0.056441, -0.066250],
        [0.014692, 0.008584, 0.008330],
        [0.126273, 0.029306, 0.028011, 0.326309, -0.394413, -0.524395, 0.121650, 0.393778],
    ),
    HEARING: (
        [-3.15116, 0.37702, -0.01959, 0.99929, 0.94301],
        [0.22960, 0.12969, 0.06984, 0.30009, 0.30400],
        [0.777904, 0.566305],
    ),
}
PASSAGES = 14  # of Provo's 55, as lme4 had


def report(formula: str, rows: pd.DataFrame, compare: bool = True) -> None:
    start, start_cpu = time.perf_counter(), time.process_time()
    fit = fit_formula(formula, rows)
    cost = f"{time.perf_counter() - start:.1f} s, {time.process_time() - start_cpu:.1f} s of CPU"
    print(f"{formula}\n  {len(fit.design.outcome):,} trials in {cost}")
    if compare:
        estimates, errors, spreads = map(np.array, LME4[formula])
        print(
            f"  estimates within {np.abs((fit.estimates - estimates) / errors).max():.4f} SEs,"
            f" SEs within {np.abs(fit.errors / errors - 1).max():.2%}, SDs and correlations within"
            f" {np.abs([*fit.spreads.values()] / spreads - 1).max():.2%}"
        )


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    heard = [pd.read_csv(data / f"listening/confusions/{n}.csv") for n in ("trials", "stimuli")]
    report(HEARING, pd.merge(*heard))
    path = data / "reading/provo/derived_word_measures.tsv.gz"
    read = pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False, na_values=["NA"])
    frequencies = {word: zipf_frequency(word, "en") for word in read["word"].dropna().unique()}
    read = read.assign(length=read["word"].str.len(), zipf=read["word"].map(frequencies))
    report(READING, read[read["text_id"] <= PASSAGES])
    report(READING, read, compare=False)


if __name__ == "__main__":
    main()
