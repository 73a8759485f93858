"""Prepares Django for calls that are made outside any test."""

from __future__ import annotations

import importlib
import os
from contextlib import suppress
from typing import Any, NoReturn


def set_up_for_calls(early_config: Any) -> None:
    """Load the apps as pytest-django is about to, or no module with a model could be imported."""
    with suppress(BaseException):  # an app may ask for the database as it loads
        option, name = early_config.known_args_namespace.ds, "DJANGO_SETTINGS_MODULE"
        if settings := option or os.environ.get(name) or early_config.getini(name):
            os.environ[name] = settings
            refuse_databases()
            importlib.import_module("django").setup()


def refuse_databases() -> None:
    """Stop any call that connects: no test database exists, and the rows that a test had made are gone."""
    from ..calls.guard import Stopped

    def refuse(*_: object) -> NoReturn:
        raise Stopped("refused")

    wrapper = importlib.import_module("django.db.backends.base.base").BaseDatabaseWrapper
    wrapper.connect = wrapper.ensure_connection = refuse
