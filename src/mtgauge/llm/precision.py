"""The number format of a local model. A run with every reply stored loads no more than this."""

import torch

from mtgauge.llm.spec import Running


def number_format(running: Running) -> torch.dtype:
    """bfloat16 where the hardware has it, unless float32 is asked for."""
    if running.device.startswith("cuda") and torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = running.device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and running.precision != "float32" else torch.float32
