"""Keeps the user's secrets out of prompts and journals."""

from __future__ import annotations

import re
from collections.abc import Callable

from truegreen.errors import UsageError
from truegreen.settings.schema import Settings

MASK = re.compile(r"\[masked (\w+)\]")
_SECRET_NAME = re.compile(
    r"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|(?:^|_)(?:KEY|TOKEN|PASS|PAT|AUTH)(?:_|$)",
    re.IGNORECASE,
)
URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")


def mask_secrets(text: str, settings: Settings) -> str:
    """Replace the value of each secret-looking variable with `[masked NAME]`."""
    return masker(settings)(text)


def masker(settings: Settings) -> Callable[[str], str]:
    """Return a `mask_secrets` for many texts: finding the secrets costs far more than replacing them."""
    secrets = sorted(_secrets(settings).items(), key=lambda found: len(found[0]), reverse=True)

    def mask(text: str) -> str:
        for secret, name in secrets:
            text = text.replace(secret, f"[masked {name}]")
        return text

    return mask


def unmask_secrets(text: str, settings: Settings) -> str:
    """Put secrets back, only for the user's own command on their machine, which has them anyway."""

    def secret(mask: re.Match[str]) -> str:
        found = [value for value, name in _secrets(settings).items() if name == mask[1]]
        if len(found) != 1:
            raise UsageError(
                f"The command held a secret from {mask[1]}, which was not stored.",
                f"Set {mask[1]} as it was, or write ${mask[1]} in the command of a new run.",
            )
        return found[0]

    return MASK.sub(secret, text)


def _secrets(settings: Settings) -> dict[str, str]:
    """List the secret values, each with its variable's name."""
    secrets: dict[str, str] = {}
    for name, hidden in settings.environment.items():
        value = hidden.get_secret_value().strip()
        found = [value] if is_secret_name(name) else []
        secrets |= {secret: name for secret in found + URL_PASSWORD.findall(value) if is_distinctive(secret)}
    return secrets


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def is_distinctive(value: str) -> bool:
    """Whether to mask a value. Masking `postgres`, a number or a path would garble the model's code."""
    if len(value) < 8 or re.fullmatch(r"~?(/[\w.-]+){2,}", value):
        return False
    return len(value) >= 16 or not (value.isalpha() or value.isdigit())
