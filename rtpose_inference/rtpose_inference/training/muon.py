"""Muon: momentum whose update is made nearly orthogonal, so that weak directions learn as fast as strong ones.

torch's own Muon takes only matrices, and always computes in bfloat16, which most CPUs emulate ten times slower.
"""

import math
from collections.abc import Iterable
from functools import reduce

import torch
from jaxtyping import Float
from torch import Tensor

from rtpose_core.compute.devices import has_bfloat16

MOMENTUM = 0.95
ADAM_RMS = 0.2
"""The usual size of AdamW's updates. Matching it lets both optimizers share one learning rate."""
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
"""The linear, cubic and quintic coefficients of the polynomial that was published with the method."""
ITERATIONS = 5
BFLOAT16_ROUNDS = (2, 2, 1)
"""The same iterations, in rounds that each begin with a fresh Gram matrix."""
BFLOAT16_LEAST_ROWS = 64
"""A smaller product takes longer to begin in bfloat16 than to finish in float32."""


class Muon(torch.optim.Optimizer):
    """For weights with two or more axes. All axes but the first are flattened into the columns of a matrix."""

    def __init__(self, weights: Iterable[Tensor], learning_rate: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, _closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - MOMENTUM)
                nesterov_update = weight.grad.lerp(momentum, MOMENTUM).movedim(1, -1)  # as a kernel lies in memory
                matrix = nesterov_update.flatten(1)
                step_size = group["lr"] * ADAM_RMS * math.sqrt(max(matrix.shape))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.movedim(1, -1).sub_(orthogonalised(matrix).reshape(nesterov_update.shape), alpha=step_size)


def orthogonalised(matrix: Float[Tensor, "row column"]) -> Float[Tensor, "row column"]:
    """A matrix with the same singular vectors, and with singular values near 1."""
    rows, columns = matrix.shape
    if rows > columns:
        return orthogonalised(matrix.T).T
    with torch.autocast(matrix.device.type, enabled=False):
        normalised = matrix / matrix.norm().clamp(min=1e-7)
        if rows < BFLOAT16_LEAST_ROWS or not (matrix.is_cpu and has_bfloat16(matrix.device)):
            return _iterated(normalised, ITERATIONS)
        # The products take a quarter of the time in bfloat16, but rounding soon spoils the Gram matrix.
        result = normalised.bfloat16()
        for iterations in BFLOAT16_ROUNDS:
            result = _iterated(result, iterations)
        return result.to(matrix.dtype)


def _iterated(matrix: Float[Tensor, "row column"], iterations: int) -> Float[Tensor, "row column"]:
    """Each iteration multiplies the matrix by a polynomial of its Gram matrix.

    These factors are small and square, so they are multiplied with each other first, which halves the work for a
    convolution's wide matrix.
    """
    linear, cubic, quintic = NEWTON_SCHULZ
    gram = matrix @ matrix.T
    factors: list[Tensor] = []
    for _ in range(iterations):
        if factors:
            gram = factors[-1] @ gram @ factors[-1]
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal().add_(linear)
        factors.append(factor)
    return reduce(torch.matmul, reversed(factors)) @ matrix
