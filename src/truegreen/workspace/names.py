"""What a file's name says about it: a secret, a cache, a dependency, or something that a build made."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Collection, Iterator


def _any_of(patterns: str, but: str = "") -> Callable[[str], bool]:
    """A test of a path's last part against globs, which spaces separate."""
    wanted, unwanted = ("|".join(map(fnmatch.translate, globs.split())) for globs in (patterns, but))
    expression = re.compile(f"(?!{unwanted})(?:{wanted})" if but else wanted)
    return lambda path: expression.match(path.rpartition("/")[2]) is not None


# Hidden from the sandbox even when tracked.
is_secret = _any_of(
    ".env .env.* *.env .envrc .flaskenv .dev.vars .netrc .pypirc .pgpass .git-credentials",
    but="*example* *sample* *template* *.dist *.py *.js *.ts",
)
# Left out when untracked. Tracked, these are nearly always fixtures or plain configuration.
is_credential = _any_of("id_rsa id_dsa id_ecdsa id_ed25519 .npmrc .ssh .aws .gnupg")

is_cache = _any_of(
    "__pycache__ *.pyc .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .coverage .coverage.* "
    ".testmondata* .benchmarks .nyc_output .eslintcache .turbo .parcel-cache .DS_Store"
)
is_dependency = _any_of("node_modules __pypackages__ .eggs *.egg-info")

# The two below apply only to what git ignores. They list what is wanted, since secrets are ignored too.
is_needed_folder = _any_of(
    "vendor _vendor third_party generated _generated __generated__ gen *.dist-info *.libs .yarn"
)
is_needed_file = _any_of(
    "*.so *.so.* *.pyd *.dylib *.node *.wasm *.mo *.py *.pyi *.js *.cjs *.mjs *.ts *.go *.rs *.h "
    "VERSION .python-version go.sum Cargo.lock .pnp.*",
    # A file outside the judged tree must not be a test, or steer the runner.
    but="conftest.py sitecustomize.* usercustomize.* pytest.* _pytest.* test_* *_test.* *.test.* *.spec.* "
    "*.config.* *.setup.* *secret* *credential* local_settings.py settings_local.py",
)


def is_environment(has: Callable[[str], bool]) -> bool:
    """Whether a folder, whatever its name, is a Python environment."""
    return has("pyvenv.cfg") or has("conda-meta")


def is_build_cache(name: str, has: Callable[[str], bool]) -> bool:
    """Whether a folder is cargo's, or marks itself as a cache."""
    return has("CACHEDIR.TAG") or (name == "target" and has("../Cargo.toml"))


def is_safe_name(name: str) -> bool:
    return name.lower() not in ("", ".", "..", ".git") and "/" not in name and "\0" not in name


def parents(path: str) -> Iterator[str]:
    """The folders around a path, innermost first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def listed(paths: Collection[str], limit: int = 5) -> str:
    shown = ", ".join(sorted(paths)[:limit])
    return shown if len(paths) <= limit else f"{shown} and {len(paths) - limit} more"
