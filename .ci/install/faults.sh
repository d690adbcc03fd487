#!/usr/bin/env bash
# strace kills a command at a chosen system call, and exFAT ignores letter case.
set -euo pipefail
if ! { command -v strace && command -v mount.exfat-fuse; } >/dev/null && command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq strace exfat-fuse exfatprogs >/dev/null
fi
