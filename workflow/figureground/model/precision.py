"""Mixed precision, only where the hardware has it: emulated bfloat16 is slower than float32."""

import os
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor, nn

from figureground.model import networks
from figureground.specs.settings import PRECISION

N = TypeVar("N", bound=nn.Module)

#: The devices on which every network trains in mixed precision. On a CPU small networks gain
#: nothing, so there a method or network must ask for it.
DEVICES = ("cuda",)


@cache
def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return device.type == "cpu" and any(map(features.get, ("avx512_bf16", "amx_bf16")))


def allows_less_precision() -> bool:
    """Whether the config's `precision` allows anything coarser than float32."""
    return os.environ.get(PRECISION) != "full"


def fastest_type(device: torch.device) -> torch.dtype:
    """bfloat16 if `device` has it and the config's `precision` allows it, and else float32."""
    return torch.bfloat16 if allows_less_precision() and _has_bfloat16(device) else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context in which operations run in the `fastest_type`, on any device."""
    is_native = fastest_type(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


def mixed(network: N, device: torch.device) -> N:
    """Have each call of `network` run in mixed precision, and give float32.

    Rendering and losses thus stay exact. Hooks, unlike a wrapper, leave the weights' names alone.
    """
    if device.type not in DEVICES:
        return network
    region = mixed_precision(device)

    def enter(module: nn.Module, inputs: object) -> None:
        region.__enter__()

    def leave(module: nn.Module, inputs: object, output: Tensor | None) -> Tensor | None:
        region.__exit__(None, None, None)
        return output if output is None else output.float()

    network.register_forward_pre_hook(enter)
    network.register_forward_hook(leave, always_call=True)
    return network


def features_and_head(network: nn.Module) -> tuple[Callable[[Tensor], Tensor], nn.Linear]:
    """As `networks.features_and_head`, with the features in the precision of `mixed`."""
    encode, head = networks.features_and_head(network)
    if head.weight.device.type not in DEVICES:
        return encode, head
    return lambda images: mixed_precision(images.device)(encode)(images).float(), head
