# shellcheck shell=bash
# Shared by the scripts that need outside programs. Source it; do not run it.
set -euo pipefail

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Outside programs are installed once, away from the checkout.
outside=${MCPBRIDGE_OUTSIDE:-${XDG_CACHE_HOME:-$HOME/.cache}/mcpbridge-dev}
mkdir -p "$outside"
export PATH="$outside/conda/bin:$outside/node_modules/.bin:$PATH:/usr/sbin:/sbin"

# need_apt PACKAGE...: installs the Debian packages that are missing.
need_apt() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get -o DPkg::Lock::Timeout=300 update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "$@" >/dev/null
}

# need_conda PACKAGE[=VERSION]...: installs conda-forge packages into $outside/conda.
need_conda() {
  local package missing=() verb=install
  for package; do
    compgen -G "$outside/conda/conda-meta/${package%%=*}-[0-9]*.json" >/dev/null || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  command -v micromamba >/dev/null || { echo "install micromamba, which provides: ${missing[*]}" >&2; return 1; }
  [ -d "$outside/conda/conda-meta" ] || verb=create
  flock "$outside/conda.lock" micromamba "$verb" -y -q -p "$outside/conda" -c conda-forge "${missing[@]}"
}

# need_npm PACKAGE@VERSION...: installs npm packages into $outside/node_modules, on Node 24.
need_npm() {
  need_conda nodejs=24
  local package missing=()
  for package; do
    grep -qs "\"version\": \"${package##*@}\"" "$outside/node_modules/${package%@*}/package.json" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  flock "$outside/npm.lock" npm install --prefix "$outside" --save-exact --no-audit --no-fund --loglevel=error "${missing[@]}" >&2
}

# need_go PACKAGE@VERSION: installs a Go program into $outside/go.
need_go() {
  local program=${1%@*}
  go version -m "$outside/go/${program##*/}" 2>/dev/null | grep -qF "${1##*@}" || GOBIN="$outside/go" CGO_ENABLED=0 go install "$1"
}

# await_port PORT: waits until something listens on loopback. Use it under isolated.
await_port() {
  for _ in $(seq 300); do
    (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null && return
    sleep 0.1
  done
  echo "nothing listens on port $1" >&2
  return 1
}

# says PATTERN COMMAND...: fails unless the command succeeds and its output matches.
says() {
  local output
  if output=$("${@:2}" 2>&1) && grep -Eq -- "$1" <<<"$output"; then
    echo "ok: ${2##*/} says $1"
  else
    printf 'FAIL: %s does not say %s:\n%s\n' "${*:2}" "$1" "$output" >&2
    return 1
  fi
}

# new_scratch: sets $scratch to a folder that is removed on exit.
new_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# build OUTPUT [PACKAGE]: builds as a release does.
build() {
  (cd "$project" && CGO_ENABLED=0 go build -ldflags='-s -w' -o "$1" "${2:-.}")
}

# isolated_function NAME ARG...: runs one of the script's own functions as isolated does.
isolated_function() {
  isolated bash -c "set -euo pipefail; $(declare -p project outside scratch); $(declare -f); \"\$@\"" bash "$@"
}

# isolated COMMAND...: runs it with only loopback to reach, an empty environment and a
# scratch home, so that no outside program's defaults go anywhere. All that it starts ends with it.
isolated() {
  need_apt iproute2
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(--map-root-user)
  mkdir -p "$scratch/home"
  unshare "${as_root[@]}" --net --pid --fork --kill-child --mount-proc sh -c 'ip link set lo up && "$@"' sh \
    env -i PATH="$PATH" HOME="$scratch/home" NODE_PATH="$outside/node_modules" LANG=C.UTF-8 "$@"
}
