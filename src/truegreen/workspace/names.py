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
takes_tool_caches = _any_of("node_modules __pypackages__ .yarn")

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

# The rest sort the other ignored files, of which tests get the build products and the data.
_CODE = "*.py *.pyi *.map *.css *.html *.sh *.rb *.php"
_SCRIPTS = "*.js *.cjs *.mjs *.jsx *.ts *.cts *.mts *.tsx *.vue *.svelte *.coffee"
_COMPILED = "*.c *.cc *.cpp *.cxx *.h *.hpp *.pyx *.go *.rs *.java *.kt *.zig"
is_script = _any_of(_SCRIPTS)
is_compiled_source = _any_of(_COMPILED)
is_code = _any_of(f"{_CODE} {_SCRIPTS} {_COMPILED}")
is_prose = _any_of("*.md *.rst")
is_test_folder = _any_of("test tests __tests__ spec")
is_database = _any_of("*.db *.sqlite *.sqlite3 *.sql *.sql.gz *.dump *.rdb *.log *.bak *.har")
is_tool_cache = _any_of("*cache* tmp .tmp")
# A build would take these as proof that it has nothing to do.
is_intermediate = _any_of("*.o *.obj *.class *.tsbuildinfo CMakeCache.txt CMakeFiles .ninja_* .cache")
is_tool_folder = _any_of(".cargo .mvn .gradle .config .idea .vscode .terraform .direnv .claude .docker .kube")
is_configuration = _any_of(
    ".* *.ini *.cfg *.toml *.mk Makefile GNUmakefile package.json tsconfig*.json jsconfig.json go.work "
    "*.config.* *.setup.* *.workspace.* pom.xml *.gradle *.gradle.kts gradle.properties"
)
_is_test_named = _any_of("test_* *_test.* *.test.* *.spec.* *.test-d.* test-* test.* tests.py *Test.java")
_steers_runner = _any_of(
    "conftest.py sitecustomize* usercustomize* pytest pytest.* _pytest _pytest.* *.pth "
    "__mocks__ __tests__ __snapshots__ *.snap *.feature"
)
_is_key = _any_of(
    "*.pem *.key *.p8 *.p12 *.pfx *.jks *.keystore *.kdbx *.gpg *.ovpn *.tfstate *.tfstate.* *.tfvars "
    "kubeconfig *.local *.local.* local_settings.py settings_local.py secrets.py credentials.py"
)
_is_named_secret = _any_of(
    "*secret* *credential* *password* token token.* *[._-]token *[._-]token.* cookies*"
)


def is_runner_input(path: str) -> bool:
    """Tell whether a runner may collect a file as a test, or be steered by it."""
    is_test = is_code(path) and (_is_test_named(path) or any(map(is_test_folder, parents(path))))
    is_doctest = _is_test_named(path) and path.endswith((".txt", ".rst"))
    return is_test or is_doctest or _steers_runner(path)


def may_be_private(path: str) -> bool:
    """Tell whether an ignored file has the name of a key, a secret or one person's settings."""
    named = _is_named_secret(path.lower()) and not is_code(path)
    return named or is_secret(path) or is_credential(path) or _is_key(path)


def is_build_folder(name: str, has: Callable[[str], bool]) -> bool:
    """Tell whether an ignored folder is one that the test command fills by itself."""
    is_gradle = name == "build" and (has("../build.gradle") or has("../build.gradle.kts"))
    return is_build_cache(name, has) or is_gradle or (name == "target" and has("../pom.xml"))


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
