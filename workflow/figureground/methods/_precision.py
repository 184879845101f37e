"""Mixed precision, only where the hardware has it: emulated bfloat16 is slower than float32."""

from functools import cache

import torch


@cache
def fastest_type(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
        is_native = device.type == "cpu" and any(map(features.get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if is_native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    is_native = fastest_type(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)
