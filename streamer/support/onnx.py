"""Running ONNX networks."""

import ctypes
import platform
from pathlib import Path

import numpy as np
import onnxruntime

from streamer.errors import AffectError
from streamer.support.timebase import Floats


class Network:
    """A network on one thread: streams and jobs are what spread over the cores."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False  # inputs vary in length
        onnxruntime.disable_telemetry_events()
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise AffectError(
                f"{path} is missing or damaged. Reinstall affect-streamer.", "bad_model"
            ) from error
        if (
            platform.libc_ver()[0] == "glibc"
        ):  # it keeps the copies of the weights made while loading
            ctypes.CDLL(None).malloc_trim(0)

    def run(self, **inputs: np.ndarray) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, inputs)
        return outputs
