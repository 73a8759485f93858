"""Keeping the user's secrets out of prompts and journals."""

from __future__ import annotations

import re

from truegreen.settings.schema import Settings

_SECRET_NAME = re.compile(
    r"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|(?:^|_)(?:KEY|TOKEN|PASS|PAT|AUTH)(?:_|$)",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")


def mask_secrets(text: str, settings: Settings) -> str:
    """Replace the value of each secret-looking variable with `[masked NAME]`."""
    secrets: dict[str, str] = {}
    for name, hidden in settings.environment.items():
        value = hidden.get_secret_value().strip()
        found = [value] if _SECRET_NAME.search(name) else []
        secrets |= {
            secret: name for secret in found + _URL_PASSWORD.findall(value) if _is_distinctive(secret)
        }
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, f"[masked {secrets[secret]}]")
    return text


def _is_distinctive(value: str) -> bool:
    """Masking a word such as `postgres`, a number or a path would garble the code that a model must edit."""
    if len(value) < 8 or re.fullmatch(r"~?(/[\w.-]+){2,}", value):
        return False
    return len(value) >= 16 or not (value.isalpha() or value.isdigit())
