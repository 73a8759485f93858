#!/bin/sh
set -eu
ssh -F '@SERVER@/ssh_config' shop 'cd && cat > site.conf && ./reload' < site.conf
