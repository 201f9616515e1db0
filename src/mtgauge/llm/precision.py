"""The number format of a local model. A run with every reply stored loads no more than this."""

import torch

from mtgauge.encoder.devices import fastest_type, torch_device
from mtgauge.llm.spec import Running


def number_format(running: Running) -> torch.dtype:
    """bfloat16 where the hardware has it, unless float32 is asked for."""
    device = torch_device(running.device)
    return torch.float32 if running.precision == "float32" else fastest_type(device)
