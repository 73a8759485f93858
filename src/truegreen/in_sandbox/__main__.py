"""Starts the server. This folder is loaded as a package of its own, so that it adds nothing to `sys.path`."""

import os
import sys
from importlib import import_module
from types import ModuleType

if __name__ == "__main__":
    package = ModuleType("_truegreen")
    package.__path__ = [os.path.dirname(__file__)]
    sys.modules[package.__name__] = package
    sys.path[:] = [entry for entry in sys.path if entry not in package.__path__]
    import_module("_truegreen.runner.server").main()
