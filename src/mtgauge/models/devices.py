"""Sets torch up as the user asks (device, number format, threads), and silences transformers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from mtgauge.core.cores import is_forked
from mtgauge.core.errors import InputError, first_line, option


def torch_device(name: str) -> torch.device:
    """Return the device called `name`, or raise if this machine has none such."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"Cannot use the device '{name}': {first_line(error)}. "
            f"Use {option('device', 'cpu')}, or {option('device', 'cuda')} with a CUDA build of "
            "torch."
        ) from error


def fastest_type(device: torch.device) -> torch.dtype:
    """Return bfloat16 where the hardware has it, and float32 elsewhere.

    Native bfloat16 is three times as fast as float32, and an emulated one is far slower.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def number_format(device_name: str, fast: bool) -> torch.dtype:
    """Return the device's fastest type if `fast`, and otherwise float32."""
    device = torch_device(device_name)
    return fastest_type(device) if fast else torch.float32


def set_threads(threads: int | None) -> None:
    """Give torch so many threads. None leaves them as they are, except in a forked process.

    A fork gets one, since torch would wait for ever for the threads that were not copied.
    """
    if is_forked():
        torch.set_num_threads(1)
    elif threads:
        torch.set_num_threads(threads)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back the reports and bars that transformers prints while it loads a model."""
    import transformers  # It is slow to import, and COMET and MetricX do without it.

    # Without this, a Hub model that has only a .bin file starts a thread, which downloads it again
    # and may post its id to a conversion service. The thread outlives the load, and so must this.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
