"""features, train and evaluate."""

import dataclasses
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamer.cli import options as shared
from streamer.errors import AffectError
from streamer.support.progress import say

if TYPE_CHECKING:
    from streamer.scoring.model import Model
    from streamer.support.timebase import Floats
    from streamer.training.extraction import Extractor
    from streamer.training.manifest import Corpus

_SETS = (
    "encoder, hm, moments, fda, text, gamma, flatness, contour1, contour2, contour3; join with +"
)


def _add_extraction(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", "--features", dest="set", metavar="NAME", help=f"{_SETS} (default: encoder)"
    )
    shared.add_channel(parser)
    shared.add_jobs(parser)
    shared.add_words(parser)


def _add_training(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "manifest",
        type=Path,
        help="CSV: path, and any of speaker, valence, arousal, emotion, text, start, end",
    )
    add("--scale", metavar="LOW:HIGH", help="the ratings' scale (default: the usual one that fits)")
    add("--kernel", choices=("rbf", "linear"), default="rbf", help="default: rbf")
    add("--select", action="store_true", help="drop the measures that do not help")
    _add_extraction(parser)


def _extractor(options: Namespace, model: "Model | None", *, transcribed: bool) -> "Extractor":
    from streamer.support.tables import Scale
    from streamer.training.extraction import Extractor
    from streamer.voice.features.sets import Features
    from streamer.words.choice import choose_lexicon, choose_words

    features = Features(options.set or (model.features.name if model else "encoder"))
    extractor = Extractor(features, channel=options.channel)
    if model and model.encoder_path:
        extractor.encoder_path = model.encoder_path
    if "text" in features:
        scale = Scale.parse(options.lexicon_scale) if options.lexicon_scale else None
        words = choose_words(
            "none" if transcribed else options.asr,
            options.vosk_model,
            options.lexicon,
            options.language,
            scale,
        )
        if not transcribed and not words.recognizer:
            raise AffectError(
                "The text features need a text column in the manifest, or a recogniser.", "usage"
            )
        if not transcribed:
            say(f"Transcribing with {words.recognizer_name}.")
        lexicon = (
            words.lexicon if options.lexicon else choose_lexicon(None, options.language, scale)
        )
        extractor.words = dataclasses.replace(words, lexicon=lexicon)
    return extractor


def _model(options: Namespace) -> "Model | None":
    from streamer.analysis.engine import load_model

    return load_model(options.model) if getattr(options, "model", None) else None


def features_options(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    shared.add_model(parser)
    _add_extraction(parser)


def features(options: Namespace) -> int:
    import numpy as np

    from streamer.audio.files import file_name, find_audio
    from streamer.support.spreadsheets import number_row, write_csv
    from streamer.training.bases import fit_bases
    from streamer.training.extraction import extract_each
    from streamer.training.manifest import Clip
    from streamer.voice.warmup import showing_compilation

    model = _model(options)
    extractor = _extractor(options, model, transcribed=False)
    chosen, paths = extractor.features, find_audio(options.paths)
    fitted = {item.name for item in chosen.sets if item.curves}
    if model and (lacking := fitted - model.bases.keys()):
        raise AffectError(
            f"That model has no basis for {min(lacking)}. Leave out --model to fit one.", "usage"
        )
    failures = []

    def measured() -> "Iterator[tuple[Path, Floats]]":
        for path, raw in zip(
            paths,
            extract_each(extractor, [Clip(path) for path in paths], options.jobs),
            strict=True,
        ):
            if isinstance(raw, str):
                failures.append(path)
                say(f"affect: {raw}")
            else:
                yield path, raw

    with showing_compilation():
        rows: Iterable[tuple[Path, Floats]] = measured()
        bases = model.bases if model else {}
        if fitted and not model and (rows := list(rows)):
            if len(rows) <= 10:
                say("So few files cannot fix all components of a basis. Give more, or a --model.")
            bases = fit_bases(chosen, np.array([raw for _, raw in rows]))
        write_csv(sys.stdout, [["source", *chosen.columns]])
        for path, raw in rows:
            sys.stdout.write(
                number_row(file_name(path), chosen.project(raw[None], bases)[0].tolist())
            )
    return int(bool(failures))


def _measure(options: Namespace, model: "Model | None") -> tuple["Corpus", "Extractor", "Floats"]:
    from streamer.support.tables import Scale
    from streamer.training.extraction import extract_corpus
    from streamer.training.manifest import read_manifest
    from streamer.voice.warmup import warm_up

    corpus = read_manifest(options.manifest, Scale.parse(options.scale) if options.scale else None)
    for note in corpus.notes:
        say(note)
    if model and not corpus.targets.keys() & model.info.heads.keys():
        raise AffectError(
            f"The model gives {' and '.join(model.info.heads)}, which the manifest does not have."
        )
    extractor = _extractor(
        options, model, transcribed=all(clip.text is not None for clip in corpus.clips)
    )
    warm_up()
    return corpus, extractor, extract_corpus(extractor, corpus.clips, options.jobs)


def _sizes(corpus: "Corpus") -> dict[str, Any]:
    return {"clips": len(corpus.clips), "speakers": len(set(corpus.speakers))}


def train_options(parser: ArgumentParser) -> None:
    _add_training(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="a folder to write"
    )
    parser.add_argument(
        "--force", action="store_true", help="replace a model that is already there"
    )


def train(options: Namespace) -> None:
    from streamer.scoring.model import INFO_FILE
    from streamer.training.fitting import Recipe, fit_model

    if options.output.is_file():
        raise AffectError(f"{options.output} is a file. A model is a folder.", "usage")
    if (options.output / INFO_FILE).exists() and not options.force:
        raise AffectError(
            f"{options.output} already holds a model. Choose another name, or give --force."
        )
    corpus, extractor, raw = _measure(options, None)
    say(f"Training {', '.join(corpus.targets)} on {len(raw)} clips.")
    recipe = Recipe(kernel=options.kernel, select=options.select, jobs=options.jobs)
    model = fit_model(extractor.features, raw, corpus.targets, corpus.speakers, recipe)
    model.info.name = options.output.resolve().name
    model.info.training |= {
        "manifest": options.manifest.name,
        **_sizes(corpus),
        "notes": corpus.notes,
    }
    model.encoder_path = extractor.encoder_path if "encoder" in extractor.features else None
    model.save(options.output)
    if kept := model.info.training.get("selected"):
        say(f"Selected: {', '.join(kept)}")
    say(f"Saved. Try it with: affect monitor --model {options.output}")


def evaluate_options(parser: ArgumentParser) -> None:
    _add_training(parser)
    shared.add_model(parser)
    add = parser.add_argument
    add(
        "--folds",
        choices=("speakers", "loso", "halves"),
        default="speakers",
        help="five folds by speaker (default), leave one speaker out, or ten random halves",
    )
    add("--json", action="store_true", help="print JSON in place of the tables")
    add("--plots", type=Path, metavar="DIR", help="write a PNG for each target")


def evaluate(options: Namespace) -> None:
    import msgspec
    import numpy as np

    from streamer.training import evaluation, presentation
    from streamer.training.fitting import Recipe

    if options.model and options.set:
        raise AffectError("A model has its own features. Give either --model or --set.", "usage")
    model = _model(options)
    corpus, extractor, raw = _measure(options, model)
    if model:
        predictions = evaluation.Predictions(np.arange(len(raw)), evaluation.predict(model, raw))
    else:
        recipe = Recipe(kernel=options.kernel, select=options.select, jobs=1)
        predictions = evaluation.cross_validate(
            extractor.features, raw, corpus, recipe, options.folds, options.jobs
        )
    result = {
        "features": extractor.features.name,
        "columns": len(extractor.features.columns),
        **_sizes(corpus),
        "protocol": f"model {model.identity}" if model else f"folds: {options.folds}",
        **{str(target): scores for target, scores in evaluation.score(corpus, predictions).items()},
    }
    if options.json:
        print(msgspec.json.encode(result).decode())
    else:
        presentation.print_tables(result)
    if options.plots:
        presentation.save_plots(result, corpus, predictions, options.plots)
