#!/usr/bin/env bash
# The body of action.yml. Every gate runs, and the worst status is the step's.
set -euf -o pipefail

refuse() { echo "::error title=dream::$1"; exit 2; }

arguments=(--format github)
case "$INPUT_STRICT" in
  true | True | TRUE) arguments+=(--strict) ;;
  false | False | FALSE | "") ;;
  *) refuse "The input 'strict' must be true or false." ;;
esac
[ -z "$INPUT_PROJECT" ] || arguments+=(--project "$INPUT_PROJECT")
arguments+=(--)
while read -r store; do
  store=${store%$'\r'}
  [ -z "$store" ] || arguments+=("$store")
done <<<"$INPUT_STORE"
facts_arguments=(--instructions "${arguments[@]}")
while read -r file; do
  file=${file%$'\r'}
  [ -z "$file" ] || facts_arguments+=("$file")
done <<<"${INPUT_FILES:-}"

checks=()
for check in ${INPUT_CHECKS//,/ }; do
  case "$check" in
    index | facts) checks+=("check-$check") ;;
    *) refuse "The input 'checks' may name only index and facts." ;;
  esac
done
[ ${#checks[@]} -gt 0 ] || refuse "The input 'checks' must name index, facts or both."

venv="$RUNNER_TEMP/dream-action"
bin="$venv/bin"
[ "${RUNNER_OS:-}" != Windows ] || bin="$venv/Scripts"
if [ ! -x "$bin/dream" ]; then
  # -I keeps the checkout's own files from being imported.
  "$PYTHON" -I -m venv "$venv"
  "$bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
fi

worst=0
for check in "${checks[@]}"; do
  status=0
  if [ "$check" = check-facts ]; then set -- "${facts_arguments[@]}"; else set -- "${arguments[@]}"; fi
  "$bin/dream" "$check" "$@" || status=$?
  [ "$status" -le "$worst" ] || worst=$status
done
exit "$worst"
