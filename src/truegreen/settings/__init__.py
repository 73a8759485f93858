"""Settings, and where they come from."""

from truegreen.settings.schema import Rigor, Settings

__all__ = ["Rigor", "Settings"]
