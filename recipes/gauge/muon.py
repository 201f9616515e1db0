"""The optimizer that trains whole layers: Muon (Jordan et al. 2024), with AdamW for the rest.

torch's own Muon computes in bfloat16, which a processor with only AVX2 has to emulate.
"""

from collections.abc import Iterable
from concurrent.futures import Executor

import torch
from torch import Tensor, nn

from mtgauge.training.refinement import FAST

MOMENTUM = 0.9
FAINTEST = 1 / 160
"""A singular value below this share of the matrix's norm is mostly noise, and is not raised."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values made 1, all but the faintest."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    squares, directions = torch.linalg.eigh(matrix @ matrix.T)
    scaled = directions * (squares + FAINTEST**2).rsqrt()
    return (scaled.to(FAST) @ directions.T.to(FAST) @ matrix.to(FAST)).float()


class Muon(torch.optim.AdamW):
    """`matrices` move along their orthogonalised momentum, and AdamW's `groups` at half the rate.

    Only the matrices decay.
    """

    def __init__(
        self,
        matrices: Iterable[nn.Parameter],
        groups: list[dict],
        rate: float,
        decay: float,
        cores: Executor,
    ) -> None:
        first = {"params": list(matrices), "lr": rate, "weight_decay": decay}
        super().__init__([first, *groups], rate / 2, (0.9, 0.98), weight_decay=0)
        self._cores = cores

    def step(self) -> None:
        list(self._cores.map(self._move, self.param_groups[0]["params"]))
        super().step()

    @torch.no_grad()
    def _move(self, weight: nn.Parameter) -> None:
        group, state = self.param_groups[0], self.state[weight]
        if not state:  # AdamW asks each state of a checkpoint for its step.
            state.update(momentum=torch.zeros_like(weight), step=torch.tensor(0.0))
        momentum = state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
        update = orthogonalised(weight.grad.lerp(momentum, MOMENTUM))
        length = group["lr"] * 0.2 * max(weight.shape) ** 0.5  # That of AdamW's usual step.
        weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=length)
        weight.grad = None  # So AdamW passes over it.
