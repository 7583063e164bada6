import numpy as np
import pandas as pd
import pytest

from corpora.errors import InputError
from corpora.units.labels import column_label


def values(cells, **options):
    units = pd.DataFrame({"item": [*map(str, range(len(cells)))], "y": cells})
    return [
        None if pd.isna(value) else value for value in column_label(units, "y", **options).values
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", " 2", "NA", "-3"], [1.5, 2.0, None, -3.0]),
        (["1,5", "2,25", "", "3"], [1.5, 2.25, None, 3.0]),
        ([0, 1, np.nan, 1], ["0", "1", None, "1"]),
        (["0", "1", "NA"], ["0", "1", None]),
        ([True, False], ["True", "False"]),
        (["none", "null", "", "NA ", None], ["none", "null", None, "NA", None]),
        (["007", "008", "010"], ["007", "008", "010"]),
        (pd.Categorical([1, 2, 3]), ["1", "2", "3"]),
    ],
)
def test_a_column_holds_numbers_or_classes(cells, expected):
    assert values(cells) == expected


def test_a_stray_word_among_numbers_is_named_unless_they_are_classes():
    cells = [*"123456", "7ish"]
    with pytest.raises(InputError, match="'7ish' in 'y' is not a number"):
        values(cells)
    assert values(cells, is_categorical=True) == cells
