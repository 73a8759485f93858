#!/bin/sh
# A browser for the report, shells for completion, and linters for the Action.
set -eu

if ! command -v chromium >/dev/null || ! command -v zsh >/dev/null || ! command -v fish >/dev/null ||
    ! command -v shellcheck >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        chromium fonts-dejavu-core zsh fish shellcheck
fi

.venv/bin/python -c "import playwright" 2>/dev/null || .venv/bin/python -m pip install --quiet "playwright>=1.50,<2"

# Debian does not package actionlint.
if ! command -v actionlint >/dev/null && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix /opt/actionlint --channel conda-forge actionlint
    ln -sf /opt/actionlint/bin/actionlint /usr/local/bin/actionlint
fi
