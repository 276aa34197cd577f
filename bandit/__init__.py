"""The simulation core of bandit-sweep: NumPy arrays in and out.

The names in `exports` load on first use, so that reading stored results does not wait for Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bandit.curves import METRICS as METRICS
from bandit.curves import Curves as Curves
from bandit.result import COLUMNS as COLUMNS
from bandit.result import Result as Result

if TYPE_CHECKING:
    from bandit.exports import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if (name.startswith("__") and name != "__all__") or name not in __dir__():
            raise AttributeError(f"module 'bandit' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        exports = import_module("bandit.exports")
        globals().update({name: getattr(exports, name) for name in ("__all__", *exports.__all__)})
        return list(globals())
