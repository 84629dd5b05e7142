"""SciPy's special functions, loaded when they are first needed."""

import sys
from functools import cache
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

import numpy as np


@cache
def special() -> Any:
    # SciPy runs `from numpy import *`. These parts, which it never uses, would take half the time of its import.
    for name in ("f2py", "testing", "polynomial", "ctypeslib"):
        if f"numpy.{name}" not in sys.modules and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(np, name, module)
    import scipy.special

    return scipy.special
