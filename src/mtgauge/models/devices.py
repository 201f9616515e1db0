"""The torch device that the user named, and the number format that suits it."""

import torch

from mtgauge.core.errors import InputError


def torch_device(name: str) -> torch.device:
    """The device called `name`, or an error where this machine has none such."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"Cannot use the device '{name}': {str(error).splitlines()[0].rstrip('.')}. "
            "Use --device cpu, or --device cuda with a CUDA build of torch."
        ) from error


def fastest_type(device: torch.device) -> torch.dtype:
    """bfloat16 is three times as fast where the hardware has it, and far slower where not."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
