"""Opening a graph in ONNX Runtime, which is imported here alone so that its telemetry is always off."""

import os
from typing import Any


def open_session(graph: bytes) -> Any:
    """It runs on the calling thread, so callers share the cores as they choose. It can read no file."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors come as exceptions
    # Without this, a graph's external data is looked for in the working directory.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
