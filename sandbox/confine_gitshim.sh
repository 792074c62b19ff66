#!/bin/sh
# Runs git so that it takes the files that mcpbridge hides for unchanged if they
# are tracked, and for ignored if not. The server fills in the next line.
git='' hidden=''

# Prints the subcommand, the work tree and the git folder, or fails if no work tree is concerned.
locate() {
	while :; do
		case ${1-help} in
		-C) CDPATH='' cd -P -- "${2:-.}" && shift ;;
		--git-dir) export GIT_DIR="$2" && shift ;;
		--work-tree) export GIT_WORK_TREE="$2" && shift ;;
		--git-dir=*) export GIT_DIR="${1#*=}" ;;
		--work-tree=*) export GIT_WORK_TREE="${1#*=}" ;;
		-c | --namespace) shift ;;
		-*) ;;
		blame | branch | cat-file | clone | config | fetch | help | init | log | push | remote | rev-list | rev-parse | show | tag | version) return 1 ;;
		*) break ;;
		esac
		shift
	done
	echo "$1"
	"$git" rev-parse --show-toplevel --absolute-git-dir
}

place=$(locate "$@" 2>/dev/null) || exec "$git" "$@"
newline='
'
verb=${place%%"$newline"*} dir=${place##*"$newline"} top=${place#*"$newline"}
top=${top%"$newline"*}
case $hidden in *"$top"/*) ;; *) exec "$git" "$@" ;; esac

here() { "$git" -C "$top" --git-dir="$dir" --work-tree="$top" --literal-pathspecs "$@"; }

each_hidden() {
	set -f
	IFS=$newline
	for path in $hidden; do
		case $path in "$top"/*) printf '%s\n' "${path#"$top"/}" ;; esac
	done
}

# Prints the hidden files that have this tag in the index.
tagged() (
	set -f
	IFS=$newline
	# shellcheck disable=SC2086 # one path a line
	here ls-files -t -- $inside | sed -n "s/^$1 //p"
)

# The journal lists the marks that are ours, so that a later run clears those of one that was killed.
journal=$dir/mcpbridge-marks
unmark() {
	[ -e "$journal" ] || return 0
	here ls-files -t | sed -n 's/^S //p' | grep -Fxf "$journal" | here update-index --no-skip-worktree --stdin && rm -f "$journal"
}

inside=$(each_hidden)
[ -n "$inside" ] || exec "$git" "$@"
scratch=$(mktemp -d "${TMPDIR:-/tmp}/git.XXXXXX") || exit
trap 'unmark 2>/dev/null; rm -rf "$scratch"' EXIT
trap 'exit 143' TERM INT HUP

{
	cat "$(here config --path core.excludesFile)" 2>/dev/null
	echo
	printf '%s\n' "$inside" | sed 's/[][\\*? ]/\\&/g; s|^|/|'
} >"$scratch/ignore"

tracked=$(tagged H)
if [ -n "$tracked" ]; then
	case $verb in
	status | diff | diff-files | diff-index | grep | describe | ls-files) # a copy works in a read-only root too
		cp -p "${GIT_INDEX_FILE:-$dir/index}" "$scratch/index" || exit
		export GIT_INDEX_FILE="$scratch/index"
		trap 'rm -rf "$scratch"' EXIT
		;;
	*)
		[ -w "$dir" ] || { "$git" "$@"; exit; }
		printf '%s\n' "$tracked" >>"$journal"
		;;
	esac
	printf '%s\n' "$tracked" | here update-index --skip-worktree --stdin || exit
fi
"$git" -c core.excludesFile="$scratch/ignore" "$@"
