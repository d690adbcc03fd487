#!/usr/bin/env bash
# This tool fetches bd and its database server into its own cache on first use, so use it once.
set -euo pipefail
tool="${OUTSIDE_MATERIAL:-}/tools/with-bd.sh"
if [ -f "$tool" ] && command -v micromamba >/dev/null && command -v apt-get >/dev/null; then
  bash "$tool" "$1/beads-workspace" bd version
fi
