#!/bin/bash
# Makes a project's worktree. A toolbox runs this, with
#   root    the main repository
#   source  the project that was named, which is root or a worktree of it
#   path    where the new one goes
#   branch, mode (new or existing), from
# It ends with "(made) COMMIT ENTRY", where ENTRY is the worktree's folder in
# .git/worktrees, or else with the reason why not.
set -uo pipefail
: "${root:?}" "${source:?}" "${path:?}" "${branch:?}" "${mode:?}" "${from:?}"
export GIT_CONFIG_GLOBAL=/dev/null GIT_TERMINAL_PROMPT=0 GIT_NO_LAZY_FETCH=1
export GIT_CEILING_DIRECTORIES=${root%/*}
# Seconds. The reason must reach a client that waits for a minute.
LIMIT=50

refuse() {
	[ "$SECONDS" -lt "$LIMIT" ] || set -- "git took over $LIMIT seconds"
	echo "$*"
	exit 0
}

git() {
	timeout $((SECONDS < LIMIT ? LIMIT - SECONDS : 2)) git \
	    -c core.hooksPath=/dev/null -c core.fsmonitor=false \
	    -c submodule.recurse=false -c gc.auto=0 -c maintenance.auto=false "$@"
}

commit() {
	git -C "$1" rev-parse -q --verify "$2^{commit}" 2>/dev/null
}

# Where the branch is checked out, if anywhere.
holder() {
	git -C "$root" for-each-ref --format='%(worktreepath)' "refs/heads/$branch"
}

set_config() {
	export "GIT_CONFIG_KEY_$GIT_CONFIG_COUNT=$1"
	export "GIT_CONFIG_VALUE_$GIT_CONFIG_COUNT=$2"
	GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))
}

# They are read in the worktree, as an include can depend on the branch.
disable_filters() {
	local key

	while IFS= read -r -d '' key; do
		set_config "${key%.*}.smudge" ""
		set_config "${key%.*}.clean" ""
		set_config "${key%.*}.process" ""
		set_config "${key%.*}.required" false
	done < <(git -C "$path" config -z --name-only --get-regexp '^filter\..*\.')
}

fill() {
	disable_filters && git -C "$path" reset -q --hard
}

add() {
	if [ "$mode" = new ]; then
		git -C "$root" worktree add -q --no-checkout --no-track \
		    -b "$branch" "$path" "$base"
	else
		git -C "$root" worktree add -q --no-checkout "$path" "$branch"
	fi && fill
}

undo() {
	git -C "$root" worktree remove --force "$path"
	[ "$mode" != new ] ||
	    git -C "$root" update-ref -d "refs/heads/$branch" "$base"
}

made() {
	local entry

	mkdir -p "$root/.git/hooks"
	entry=$(git -C "$path" rev-parse --absolute-git-dir) ||
	    refuse "git cannot read $path"
	# A crash can come between add and fill.
	[ -e "$entry/index" ] || fill || refuse "git cannot check out $path"
	echo "(made) $base ${entry##*/}"
	exit 0
}

if [ ! -d "$root/.git" ] || ! git -C "$root" rev-parse 2>/dev/null; then
	refuse "$root is not the top of a git repository"
fi
# check-ref-format passes "@", at which worktree add fails half way.
if [ "$branch" = @ ] ||
    [ "$(git check-ref-format --branch "$branch" 2>/dev/null)" != "$branch" ]; then
	refuse "git does not take $branch as a branch's name"
fi
[ "$(realpath -m "$path")" = "$path" ] ||
    refuse "the way to $path has a symbolic link"

if base=$(commit "$root" "refs/heads/$branch"); then
	[ "$mode" != new ] || refuse "the branch $branch already exists"
	at=$(holder)
	# It was left by a project that has been removed, or by a crash.
	[ "$at" != "$path" ] || [ ! -e "$path/.git" ] || made
	[ -z "$at" ] || refuse "the branch $branch is already checked out at $at"
elif [ "$mode" != new ]; then
	refuse "there is no branch $branch"
else
	base=$(commit "$source" "$from") || refuse "$from names no commit"
fi
[ ! -e "$path" ] || refuse "$path already exists"

ignore=$root/.muster/worktrees/.gitignore
said=$(mkdir -p "${ignore%/*}" 2>&1) || refuse "$said"
[ -e "$ignore" ] || [ -L "$ignore" ] || echo '*' >"$ignore"
if ! said=$(add 2>&1); then
	undo 2>/dev/null
	refuse "$said"
fi
made
