"""Where a network runs, and in which precision."""

from functools import cache

import torch

from rtpose_core.errors import InputError

AUTO = "auto"


def chosen_device(name: str) -> torch.device:
    if name == AUTO:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"device {name} is not {AUTO}, cpu, cuda or cuda:N")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device {name} is not available: torch {torch.__version__} sees {torch.cuda.device_count()} GPUs"
        )
    return device


@cache
def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
