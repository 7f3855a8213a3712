"""Where, and in which precision, torch computes."""

import ctypes
import gc
import os
import platform

import torch

from sterling.core.errors import Invalid
from sterling.settings import cpu_count, requested_device


def device() -> str:
    """Either "cuda" or "cpu". A GPU that was asked for and is unusable is an error, never a switch to the CPU."""
    wanted = requested_device()
    if wanted != "cpu" and torch.cuda.is_available():
        return "cuda"
    if wanted == "cuda":
        raise Invalid(
            "STERLING_DEVICE is cuda, but torch finds no usable GPU: check the driver and torch's CUDA build."
        )
    return "cpu"


def prepare(seed: int = 0) -> None:
    """Use the cores that this container may use, and make the run repeatable."""
    torch.set_num_threads(cpu_count())
    torch.manual_seed(seed)
    # oneDNN keeps buffers for every shape of batch that it has seen, which adds up to gigabytes.
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory. Handing it back and faulting it in again at every step costs a tenth of the time.
        mmap_threshold, trim_threshold, libc = -3, -1, ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)


def release_memory() -> None:
    """Hand back what `prepare` has the process keep, before work that needs memory of another kind."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def mixed_precision() -> torch.autocast:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device() == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return torch.autocast("cpu", torch.bfloat16, enabled=bool(features.get("avx512_bf16") or features.get("amx_bf16")))
