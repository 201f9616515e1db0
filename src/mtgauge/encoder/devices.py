"""The torch device that the user named."""

import torch

from mtgauge.errors import InputError


def torch_device(name: str) -> torch.device:
    """The device called `name`, or an error where this machine has none such."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"Cannot use the device '{name}': {str(error).splitlines()[0].rstrip('.')}. "
            "Use --device cpu, or --device cuda with a CUDA build of torch."
        ) from error
