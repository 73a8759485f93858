#!/usr/bin/env bash
# Go and the JavaScript runners, for the slow tests of each language.
# Debian's Node.js and Rust are too old, so those two must be on PATH already.
set -euo pipefail

for tool in npm cargo; do
  command -v "$tool" >/dev/null || { echo "$tool is not on PATH: see docs/languages.md." >&2; exit 1; }
done

if ! command -v go >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends golang-go
fi

cd tests/languages/npm
if [ ! node_modules/.package-lock.json -nt package-lock.json ]; then
  npm ci --no-audit --no-fund
fi
