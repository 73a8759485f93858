#!/usr/bin/env bash
# The real Aider, for the tests of `run --agent`. Its pins conflict with ours, so it has a venv of its own.
set -euo pipefail

venv=${AIDER_VENV:-/tmp/truegreen-aider}
if [ ! -x "$venv/bin/aider" ]; then
  .venv/bin/python -m venv --clear "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile aider-chat==0.86.2
fi
