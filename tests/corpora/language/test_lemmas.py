import pandas as pd
import pytest

from corpora.language.lemmas import verb_lemma


@pytest.mark.parametrize(
    "forms",
    [
        "pick picks Picked picking pickin'",
        "go goes went gone going",
        "wind wound winding",
        "make made makin makin’",
        "ring rang rung",
        "be was been",
    ],
)
def test_a_verbs_forms_have_its_lemma(forms):
    assert set(map(verb_lemma, forms.split())) == {forms.split()[0]}


def test_unknown_verbs_keep_their_forms_together_and_stay_apart():
    verbs = [
        "blorp blorps blorped blorping",
        "wug wugs wugged wugging",
        "frindle frindles frindled frindling",
        "glarry glarries glarried glarrying",
        "fross frosses frossed frossing",
        "verb1",
        "verb11",
    ]
    lemmas = [set(map(verb_lemma, forms.split())) for forms in verbs]
    assert all(len(lemma) == 1 for lemma in lemmas)
    assert len(set.union(*lemmas)) == len(verbs)


def test_lemmas_agree_with_spacys_on_the_reference_phrases(shared):
    table = pd.read_csv(shared / "stats/lemmas.csv")
    ours = table["phrase"].str.split().str[0].map(verb_lemma)
    assert (ours == table["lemma"]).mean() > 0.98
