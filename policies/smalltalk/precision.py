"""Half-width arithmetic where the processor has it built in. Elsewhere it would be emulated, and slower."""

import torch


def has_fast_bfloat16() -> bool:
    return not torch.cuda.is_available() and bool(torch.cpu._is_avx512_bf16_supported())


def fast_arithmetic() -> torch.autocast:
    return torch.autocast("cpu", enabled=has_fast_bfloat16())
