"""Whether there is a CUDA card to run on. Its packages are imported only once it is asked for."""

from typing import Any

_REMEDY = 'Or leave out device="cuda".'


def wants_card(device: Any) -> bool:
    """Checks the option `device`, and that a card is there if it names one."""
    if device not in ("cpu", "cuda"):
        raise ValueError(f'device must be "cpu" or "cuda", not {device!r}.')
    if device == "cpu":
        return False
    try:
        import cupy
        import numba_cuda_mlir  # noqa: F401

        cupy.cuda.runtime.getDeviceCount()  # raises if there is none
    except ImportError as error:
        raise ValueError(
            f'A GPU needs more packages ({error}). Run: pip install "regimix[cuda]". {_REMEDY}'
        ) from None
    except RuntimeError as error:
        raise ValueError(
            f"No CUDA card was found ({error}). Use an NVIDIA card with a driver for CUDA 13, "
            f"which is version 580 or later. {_REMEDY}"
        ) from None
    return True
