#!/bin/sh
# The servers that the tests of `heal` start on loopback.
set -eu
PATH=$PATH:/usr/sbin
if ! { command -v nginx && command -v sshd && command -v ssh && command -v ss; } >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        nginx-light openssh-server openssh-client iproute2
fi
