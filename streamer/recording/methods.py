"""A paragraph that says how a session was measured, for a paper's methods."""

from streamer.protocol.events import GIVEN_SEGMENTS, SessionStart

_PAPER_1 = "Asgari, Kiss, van Santen, Shafran and Song (2014; doi:10.1109/ICASSP.2014.6853740)"


def methods_paragraph(start: SessionStart) -> str:
    models = start.models
    features = models.get("features", "").split("+")
    sentences = [
        f"Speech was analysed with affect-streamer {start.version}.",
        f"The audio ({start.rate} Hz, {_channels(start)}) was measured at 16 kHz.",
        _segmentation(start),
        f"Support vector machines (the model {models.get('voice')}) estimated from the features "
        f"{'+'.join(features)} how each utterance sounds to listeners, with valence and arousal "
        "from -1 to 1.",
        f"The harmonic-model features follow {_PAPER_1}." * ("hm" in features),
        "The encoder is a fine-tuned part of OpenAI's Whisper." * ("encoder" in features),
    ]
    if "speakers" in models:
        count = start.settings.get("speakers")
        number = "their number was estimated" if count == "auto" else f"{count} were assumed"
        sentences.append(f"Speakers were told apart with the model {models['speakers']}; {number}.")
    if "profile" in models:
        sentences.append(f"Scores were corrected with the baseline in {models['profile']}.")
    if start.recognizer:
        sentences.append(f"Words were recognised with {start.recognizer}.")
    if "text" in models:
        norms = f" and the word norms {start.lexicon}" if start.lexicon else ""
        sentences.append(
            f"Words were rated with the model {models['text']}{norms}, and fused with the voice."
        )
    else:
        sentences.append("The scores are of the voice alone.")
    return " ".join(filter(None, sentences))


def _channels(start: SessionStart) -> str:
    if start.channels == 1:
        return "mono"
    if (channel := start.settings.get("channel")) is not None:
        return f"channel {channel} of {start.channels}, counted from 0"
    treated = "each on its own" if start.settings.get("split_channels") else "mixed"
    return f"{start.channels} channels, {treated}"


def _segmentation(start: SessionStart) -> str:
    settings = start.settings
    if start.models.get("vad") == GIVEN_SEGMENTS:
        return "Utterances were given as segments."
    if settings.get("whole"):
        return "The recording was scored as one utterance."
    return (
        f"A voice activity detector ({start.models.get('vad')}) ended an utterance after a pause "
        f"of {settings.get('min_pause')} s, or at {settings.get('max_utterance')} s."
    )
