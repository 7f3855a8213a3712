"""Which processor the trainer and the inference service are asked to use."""

import os

from sterling.core.errors import Invalid


def requested_device() -> str:
    """STERLING_DEVICE: "cpu", "cuda", or "auto" for a GPU if there is one."""
    wanted = os.environ.get("STERLING_DEVICE") or "auto"
    if wanted not in ("auto", "cpu", "cuda"):
        raise Invalid(f"STERLING_DEVICE must be auto, cpu or cuda, not {wanted!r}.")
    return wanted
