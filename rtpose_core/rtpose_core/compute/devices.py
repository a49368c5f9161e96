"""Where tensors are made and networks run, and in which precision. torch is imported only when it is needed."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from rtpose_core.errors import InputError

if TYPE_CHECKING:
    import torch

AUTO = "auto"
CPU = "cpu"
GPU_FILES = (Path("/dev/nvidiactl"), Path("/dev/dxg"))
"""NVIDIA's driver, and WSL's. Without either there is no GPU, and no need to spend seconds on asking torch."""


def check_device(asked: str) -> None:
    """Refuses a device that does not exist. `auto` always does, so that needs no torch."""
    if asked != AUTO:
        device_name(asked)


def device_name(asked: str) -> str:
    """Turns the value of `--device` into `cpu`, or into the name of a CUDA device that exists."""
    if asked == CPU:
        return CPU
    if asked == AUTO and not any(file.exists() for file in GPU_FILES):
        return CPU
    import torch

    if asked == AUTO:
        return "cuda" if torch.cuda.is_available() else CPU
    kind, colon, index = asked.partition(":")
    if kind != "cuda" or (colon and not (index.isascii() and index.isdecimal())):
        raise InputError(f"device {asked} is not {AUTO}, {CPU}, cuda or cuda:N")
    number = int(index) if index else 0
    if number >= torch.cuda.device_count():
        raise InputError(
            f"device {asked} is not available: torch {torch.__version__} sees {torch.cuda.device_count()} GPUs"
        )
    return f"cuda:{number}"


@cache
def has_bfloat16(device: "torch.device") -> bool:
    """Whether the device computes bfloat16 in hardware. Emulated bfloat16 is slower than float32."""
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if torch.backends.cpu.get_cpu_capability() != "AVX512":  # ATEN_CPU_CAPABILITY can hold torch below the hardware
        return False
    return any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
