#!/usr/bin/env bash
# Claude Code, Codex, OpenCode and DeepSeek Harness, pinned, and tmux to drive the first three as a person would.
set -euo pipefail
tools=$1
claude=2.1.358 codex=0.177.3 opencode=2.2.5 dsh=0.2.1rc2
mkdir -p "$tools/bin"

missing=()
command -v tmux >/dev/null || missing+=(tmux)
command -v npm >/dev/null || missing+=(npm)
if [ ${#missing[@]} -gt 0 ] && command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

node_folder="$tools/claude-$claude-codex-$codex"
if [ ! -e "$node_folder/complete" ] && command -v npm >/dev/null; then
  mkdir -p "$node_folder"
  npm install --prefix "$node_folder" --silent --no-audit --no-fund --ignore-scripts \
    "@anthropic-ai/claude-code@$claude" "@openai/codex@$codex"
  # This puts the native program in place. Whether npm would run it depends on npm's version.
  node "$node_folder/node_modules/@anthropic-ai/claude-code/install.cjs"
  touch "$node_folder/complete"
fi
if [ -e "$node_folder/complete" ]; then
  ln -sf "$node_folder/node_modules/.bin/claude" "$node_folder/node_modules/.bin/codex" "$tools/bin/"
fi

# This is the one native build that OpenCode's own package would pick, after downloading three.
opencode_folder="$tools/opencode-$opencode" opencode_package=@opencode/cli-linux-x64
if [ "$(uname -sm)" = "Linux x86_64" ] && command -v npm >/dev/null; then
  if [ ! -e "$opencode_folder/complete" ]; then
    mkdir -p "$opencode_folder"
    npm install --prefix "$opencode_folder" --silent --no-audit --no-fund --ignore-scripts "$opencode_package@$opencode"
    touch "$opencode_folder/complete"
  fi
  ln -sf "$opencode_folder/node_modules/$opencode_package/bin/opencode" "$tools/bin/"
fi

dsh_folder="$tools/dsh-$dsh"
if [ ! -e "$dsh_folder/complete" ]; then
  python3 -m venv "$dsh_folder"
  "$dsh_folder/bin/pip" install -q "deepseek-harness-sdk==$dsh"
  touch "$dsh_folder/complete"
fi
ln -sf "$dsh_folder/bin/dsh" "$tools/bin/"
