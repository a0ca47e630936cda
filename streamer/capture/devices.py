"""Finding input devices. PortAudio is loaded only here, and only when it is needed."""

from types import ModuleType
from typing import NamedTuple

from streamer.errors import AffectError

# ALSA's routes to a sound server claim 32 or more channels, whatever is behind them.
_ROUTES = frozenset(("default", "sysdefault", "pulse", "pipewire"))


class Device(NamedTuple):
    number: int
    name: str
    system: str
    rate: int
    channels: int
    is_default: bool

    @property
    def full_name(self) -> str:
        return f"{self.name}, {self.system}"

    def channels_for(self, channel: int | None) -> int:
        return (
            min(self.channels, max(2, (channel or 0) + 1))
            if self.name in _ROUTES
            else self.channels
        )


def portaudio() -> ModuleType:
    try:
        import sounddevice
    except OSError as error:
        raise AffectError(
            "PortAudio is missing. Install libportaudio2 (Debian, Ubuntu) or portaudio (others).",
            "no_microphone",
        ) from error
    except Exception as error:  # its own error type is lost with the failed import
        raise AffectError(f"The sound system cannot be used: {error}.", "no_microphone") from error
    module: ModuleType = sounddevice
    return module


def input_devices() -> list[Device]:
    library = portaudio()
    return [
        Device(
            number=info["index"],
            name=info["name"],
            system=library.query_hostapis(info["hostapi"])["name"],
            rate=round(info["default_samplerate"]),
            channels=info["max_input_channels"],
            is_default=info["index"] == library.default.device[0],
        )
        for info in library.query_devices()
        if info["max_input_channels"]
    ]


def find_device(name: str | None) -> Device:
    """By its name or a part of it. Numbers are not taken: they change when devices come and go."""
    devices = input_devices()
    if name is None:
        if default := next((device for device in devices if device.is_default), None):
            return default
        if devices:
            raise AffectError(
                "There is no default microphone. Choose one from `affect devices`.", "no_device"
            )
        raise AffectError(
            "No microphone was found. Connect one, or try `affect demo`.", "no_microphone"
        )
    wanted = name.casefold()
    matches = [d for d in devices if wanted in (d.name.casefold(), d.full_name.casefold())] or [
        d for d in devices if wanted in d.name.casefold()
    ]
    if not matches:
        raise AffectError(
            f"No microphone is called '{name}'. `affect devices` lists them.", "no_device"
        )
    if len(names := {device.name for device in matches}) > 1:
        raise AffectError(
            f"'{name}' fits several microphones: {'; '.join(sorted(names))}. Say more.", "no_device"
        )
    return matches[0]
