#!/bin/bash
# Makes a child's checkout, or puts it away. A toolbox runs this, with
#   step      open; close; or collect, which closes but never removes
#   source    the parent's repository
#   checkout  the child's
#   branch    where in source its commits go
# and for an executor
#   base      the revision to start from
#   finished  when it finished, if it did; what it left is then committed
# Each step can be run again after being cut short. What close prints goes
# into the child's report.
set -euo pipefail
: "${step:?}" "${source:?}" "${checkout:?}" "${branch:?}"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CEILING_DIRECTORIES=${source%/*}

git() {
	command git -c core.hooksPath=/dev/null -c core.fsmonitor=false \
	    -c gc.auto=0 -c maintenance.auto=false "$@"
}

fetch() {
	git -C "$1" fetch -q --no-tags --no-write-fetch-head --update-shallow \
	    --no-recurse-submodules "${@:2}"
}

tip() {
	git -C "$source" rev-parse -q --verify "$1^{commit}" 2>/dev/null
}

# Each further branch has the name of the one before it, and a commit's id.
latest_branch() {
	git -C "$source" for-each-ref --count=1 --sort=-refname \
	    --format='%(refname:lstrip=2)' "refs/heads/$branch-[0-9a-f]*" \
	    2>/dev/null | grep . || echo "$branch"
}

# Within the data directory the path is relative, so that a backup can be
# restored elsewhere.
borrow_objects() {
	realpath -ms --relative-to="$checkout/.git/objects" \
	    --relative-base="${checkout%/*/*/*}" "$(<"$1")" >"$1.new"
	mv "$1.new" "$1"
}

open() {
	local start alternates=$checkout.tmp/.git/objects/info/alternates

	[ ! -e "$checkout" ] || return 0
	if ! start=$(tip "refs/heads/$branch" || tip "${base:-HEAD}"); then
		if tip HEAD >/dev/null; then
			echo "the repository $source has no revision $base."
		else
			echo "isolation needs a git repository with a commit," \
			    "and the workspace $source is not one."
		fi
		exit 1
	fi
	git clone -q --shared --no-checkout "$source" "$checkout.tmp"
	[ ! -e "$alternates" ] || borrow_objects "$alternates"
	git -C "$checkout.tmp" checkout -q --detach "$start"
	git -C "$checkout.tmp" update-ref refs/muster/start HEAD
	mv "$checkout.tmp" "$checkout"
}

# The child wrote the checkout's configuration, which can name commands. So git
# looks at it through a repository of our own, which borrows its objects.
mirror() {
	view=$(mktemp -d)
	git init -q --bare "$view"
	echo "$checkout/.git/objects" >"$view/objects/info/alternates"
	fetch "$view" "$checkout/.git" '+refs/*:refs/*' +HEAD:refs/muster/head
	git -C "$view" update-ref --no-deref HEAD refs/muster/head
	cp "$checkout/.git/index" "$view/index"
}

look() {
	git -C "$checkout" --git-dir="$view" --work-tree="$checkout" "$@"
}

has_own_commits() {
	[ -n "$(look rev-list -1 "$@" refs/muster/start --remotes=origin)" ]
}

# A branch that has moved on is never overwritten.
return_commits() {
	if has_own_commits HEAD --not &&
	    ! fetch "$source" "$view" "HEAD:refs/heads/$branch" 2>/dev/null; then
		branch=$branch-$(look rev-parse --short HEAD)
		fetch "$source" "$view" "HEAD:refs/heads/$branch"
	fi
	if tip "refs/heads/$branch" >/dev/null; then
		echo "Its commits are on the branch $branch."
	elif [ -n "${base-}" ]; then
		echo "It made no commits, so it has no branch."
	fi
}

# With a fixed time, a step that is run again makes the same commit.
commit_leftovers() {
	look add -A
	look diff --cached --quiet ||
	    GIT_AUTHOR_DATE="@$1" GIT_COMMITTER_DATE="@$1" \
	    look -c user.name=Muster -c user.email=muster@localhost \
	    commit -q -m "Keep what the executor left uncommitted"
}

has_changes() {
	local status

	status=$(look status --porcelain --ignored=matching --ignore-submodules=all) ||
	    return 0
	[ -n "$status" ] && grep -qvE \
	    '^!! "?(.*/)?((node_modules|dist|build|\.next|coverage)/.*|.*\.log|\.DS_Store)"?$' \
	    <<<"$status"
}

# Prints what would be lost with the checkout, if anything.
work() {
	if [ "$step" = collect ]; then
		echo "the work of its own sub-agents"
	elif has_changes; then
		echo "changes that are not committed"
	elif has_own_commits --branches --glob='refs/stas[h]' --not HEAD; then
		echo "a stash, or commits on another branch"
	elif compgen -G "$checkout/.git/rebase-*" >/dev/null; then
		echo "an unfinished rebase"
	elif [ -n "$(find "$checkout" -mindepth 2 -name node_modules -prune -o \
	    -name .git -print -quit)" ]; then
		echo "another repository"
	fi
}

close() {
	local held

	if [ -e "$checkout" ]; then
		mirror
		[ -z "${finished-}" ] || commit_leftovers "$finished"
		return_commits
		held=$(work)
		if [ -n "$held" ]; then
			echo "Its checkout holds $held, and stays at $checkout."
			return
		fi
		mv "$checkout" "$checkout.tmp"
		discard
	fi
	echo "(removed)"
}

discard() {
	[ ! -e "$checkout.tmp" ] || chmod -R u+rwX "$checkout.tmp"
	rm -rf "$checkout.tmp"
}

discard
branch=$(latest_branch)
if [ "$step" = open ]; then open; else close; fi
