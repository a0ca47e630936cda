"""Whether a new model does better than the default, on clips that it was not fitted on."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from streamer.errors import AffectError
from streamer.scoring.model import Model, Target
from streamer.support.progress import track
from streamer.support.timebase import Floats
from streamer.training import metrics
from streamer.training.evaluation import Predictions, predict
from streamer.training.labels import in_terms_of
from streamer.training.machines import speaker_folds
from streamer.training.manifest import Corpus, is_known

_ENOUGH_CLIPS = 500  # held out; further folds would cost much and tell little
_RESAMPLES = 1000
_SURE_OF_GAIN, _SURE_OF_SKILL = 0.9, 0.975  # shares of the resamples

Fit = Callable[[Floats, dict[Target, np.ndarray], np.ndarray], Model]


class Verdict(NamedTuple):
    """Each measure of both models. The last one decides."""

    clips: int
    new: dict[str, float]
    default: dict[str, float]
    is_better: bool


def held_out(corpus: Corpus, raw: Floats, fit: Fit) -> Predictions:
    """By folds of speakers or, where there is just one, of clips."""
    groups = corpus.groups
    if len(set(groups)) < 2:
        groups = np.arange(len(raw)) if corpus.originals is None else corpus.originals
    folds = speaker_folds(groups) if len(set(groups)) > 1 else []
    sizes = np.cumsum([0, *(len(test) for _, test in folds)])
    folds = [fold for fold, before in zip(folds, sizes, strict=False) if before < _ENOUGH_CLIPS]
    values = {
        target: np.full(len(raw), "" if target == "emotion" else np.nan, object)
        for target in corpus.targets
    }
    tested = np.zeros(len(raw), bool)
    for train, test in track(folds, len(folds), "Held-out folds"):
        tested[test] = True
        own = {target: truth[train] for target, truth in corpus.targets.items()}
        # A fold can lack the ratings for one target, and still serve the others.
        for chosen in [own, *({name: truth} for name, truth in own.items())]:
            with suppress(AffectError):
                found = predict(fit(raw[train], chosen, groups[train]), raw[test])
                for target in chosen:
                    values[target][test] = found[target]
                if chosen is own:
                    break
    kinds = {target: str if target == "emotion" else float for target in values}
    return Predictions(
        np.flatnonzero(tested), {t: values[t][tested].astype(kinds[t]) for t in values}
    )


def judge(truth: np.ndarray, new: np.ndarray, default: np.ndarray | None) -> Verdict | None:
    """Better means a gain, and agreement with the raters, that resampling rarely undoes."""
    known = is_known(truth) & is_known(new)
    if known.sum() < 3:
        return None
    truth, new = truth[known], new[known]
    measures = {"r": metrics.pearson, "CCC": metrics.concordance}
    decisive, chance = metrics.concordance, 0.0
    default = None if default is None else default[known]
    if truth.dtype.kind == "U":
        labels = np.unique(truth).tolist()
        new = in_terms_of(new, labels)
        default = None if default is None else in_terms_of(default, labels)
        measures = {"mean recall": metrics.mean_recall}
        decisive, chance = metrics.mean_recall, 1 / len(labels)
    draws = np.random.default_rng(0).integers(len(truth), size=(_RESAMPLES, len(truth)))
    ours, theirs = (
        np.array([chance if each is None else decisive(truth[d], each[d]) for d in draws])
        for each in (new, default)
    )
    return Verdict(
        len(truth),
        {name: measure(truth, new) for name, measure in measures.items()},
        {name: np.nan if default is None else m(truth, default) for name, m in measures.items()},
        bool(np.mean(ours > theirs) >= _SURE_OF_GAIN and np.mean(ours > chance) >= _SURE_OF_SKILL),
    )
