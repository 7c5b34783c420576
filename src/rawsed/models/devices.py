"""Choosing the device that a network runs on."""

import re
import warnings

import torch

from rawsed.errors import InputError, InputWarning

_OLDEST_IN_CUDA_13 = (7, 5)
_WHEEL_FOR_OLD_GPUS = "pip install --force-reinstall 'torch<2.15' --index-url https://download.pytorch.org/whl/cu126"


def _runs_on(build_target: str, capability: tuple[int, int]) -> bool:
    """Machine code (`sm_80`) runs on later cards of its major version, and PTX (`compute_80`) on all later ones."""
    match = re.match(r"(sm|compute)_(\d+)(\d)", build_target)
    if match is None:  # ROCm's targets have other names
        return True
    target = int(match[2]), int(match[3])
    return target <= capability and (match[1] == "compute" or target[0] == capability[0])


def _why_unusable(index: int) -> str | None:
    capability = torch.cuda.get_device_capability(index)
    if any(_runs_on(target, capability) for target in torch.cuda.get_arch_list()):
        return None
    remedy = f"run `{_WHEEL_FOR_OLD_GPUS}`" if capability < _OLDEST_IN_CUDA_13 else "install a newer build of torch"
    return f"this build of torch has no kernels for the {torch.cuda.get_device_name(index)}; to use it, {remedy}"


def usable_gpus() -> list[int]:
    """The indices of the CUDA GPUs that torch can compute on. Warns of any other."""
    count = torch.cuda.device_count()
    if count and not torch.cuda.is_available():
        message = "Using the CPU: torch sees a GPU but cannot start CUDA, as happens if the driver is too old for it"
        warnings.warn(InputWarning(message), stacklevel=1)
        return []
    faults = {index: _why_unusable(index) for index in range(count)}
    for index, fault in faults.items():
        if fault:
            warnings.warn(InputWarning(f"Not using GPU {index}: {fault}"), stacklevel=1)
    return [index for index, fault in faults.items() if not fault]


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, once it is seen to work. Without a name, the first usable GPU, or else the CPU."""
    if name is None:
        gpus = usable_gpus()
        return torch.device("cuda", gpus[0]) if gpus else torch.device("cpu")
    try:
        device = torch.device(name)
        if device.type == "cuda" and torch.cuda.is_available() and (fault := _why_unusable(device.index or 0)):
            raise InputError(f"device {name}: {fault}")
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(f"device {name}: cannot be used ({str(error).splitlines()[0][:200]})") from error
    return device
