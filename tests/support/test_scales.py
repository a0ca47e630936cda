from pathlib import Path

import numpy as np
import pytest

from streamer import AffectError
from streamer.support.scales import find_scales, parse_scales
from streamer.support.tables import Row


def scales_of(valence, arousal=None):
    columns = {"valence": valence} | ({"arousal": arousal} if arousal else {})
    rows = [Row(Path("t.csv"), line, {}) for line in range(2, len(valence) + 2)]
    ratings = {name: np.array(values, float)[:, None] for name, values in columns.items()}
    return list(find_scales(rows, ratings, "--scale").values())


@pytest.mark.parametrize(
    ("ratings", "ends"),
    [
        ([1, 2, 4, 5], (1, 5)),
        ([1.4, 3, 6.6], (1, 7)),
        ([1.3, 4, 5, 6, 8.5], (1, 9)),
        ([1, 3, 5, 7, 9], (1, 9)),
        ([1, 5, 10], (1, 10)),
        ([0, 0.4, 0.95], (0, 1)),
        ([-3, -1, 0, 3], (-3, 3)),
        ([-1, -0.6, 0, 0.5, 1], (-1, 1)),
        ([-1, 0, 1], (-1, 1)),
        ([20, 50, 80, 99], (0, 100)),
    ],
)
def test_ratings_that_come_near_both_ends_need_no_option(ratings, ends):
    assert scales_of(ratings) == [ends]


@pytest.mark.parametrize(
    ("ratings", "cause"),
    [
        ([2, 4, 7], "--scale 1:7 or --scale 1:9"),
        ([2, 3, 4], "--scale 1:5"),
        ([1, 3, 6, 9, 19, 21], "--scale LOW:HIGH"),
        ([0, 1, 3, 5], "--scale 0:6"),
        ([-0.4, 0.1, 0.5], "--scale -1:1 or --scale -2:2"),
        ([1, 2, -1, 4, 5], "row 4: -1 is far beyond"),
        ([1, 2, 3, 5, 9], "row 6: 9 is far beyond"),
        ([1, 5, 9, 99], "row 5: 99 is far beyond"),
        ([0, 0.3, 0.9, -1], "row 5: -1 is far beyond"),
        ([-3, 0, 3, -9], "row 5: -9 is far beyond"),
        ([5, 50, 95, -1], "row 5: -1 is far beyond"),
    ],
)
def test_a_guess_that_could_be_wrong_is_refused_with_the_choices(ratings, cause):
    with pytest.raises(AffectError, match=cause):
        scales_of(ratings)


def test_valence_and_arousal_may_have_different_scales():
    assert scales_of([-3, 0, 3], [1, 2, 5]) == [(-3, 3), (1, 5)]
    with pytest.raises(AffectError, match="scale of arousal"):
        scales_of([1, 3, 5, 7, 9] * 2, [1, 2, 3, 4, 5] * 2)
    assert parse_scales("1:9,1:5") == {"valence": (1, 9), "arousal": (1, 5)}
