#!/bin/bash
# usage: install.sh install|update NAME FOLDER PACKAGE VERSION REGISTRY NODE_URL
#
# Runs in a terminal's toolbox, which can write to FOLDER alone. A release is
# made whole in a folder VERSION@RANDOM, and then the link "current" is turned
# to it. No script of any package runs, only the engine's own --version.
set -euo pipefail
shopt -s nullglob

verb=$1 name=$2 folder=$3 package=$4 wanted=$5 registry=$6 node_url=${7%/}

NODE_FOR_NPM=18.17
NODE_FOR_ENGINES=22.19

die() {
	echo "muster: $*" >&2
	exit 1
}

unreachable() {
	die "cannot fetch $1. Check the name, and in [engines] of muster.conf" \
	    "the setting $2; install_hosts admits other hosts, and private addresses"
}

has_node() {
	local version

	version=$(node --version 2>/dev/null) && command -v npm >/dev/null &&
	    printf '%s\n' "$1" "${version#v}" | sort -CV
}

need_node() {
	local line

	! has_node "$1" || return 0
	command -v curl >/dev/null || die "Node.js is fetched with curl; install that"
	line=$(curl -fsSL --max-time 60 "$node_url/SHASUMS256.txt" |
	    grep -E "^[0-9a-f]{64}  node-v[0-9.]+-linux-$arch\\.tar\\.gz\$" |
	    tail -n 1) || unreachable Node.js node_url
	echo "Fetching ${line##* }"
	curl -fsSL --max-time 1800 -o node.tgz "$node_url/${line##* }" ||
	    unreachable Node.js node_url
	echo "${line%% *}  node.tgz" | sha256sum --status -c ||
	    die "the archive of Node.js does not match its checksum"
	rm -rf node
	mkdir node
	tar -xzf node.tgz -C node --strip-components 1 --no-same-owner
	rm -rf node.tgz node/include node/share
	hash -r
	has_node "$1" || die "$node_url gave no working Node.js $1 or later"
}

runs() {
	timeout 120 "$1/run" --version </dev/null 9<&-
}

is_native() {
	[ -f "$1" ] && [ "$(head -c 4 "$1" | tr -d '\0')" = $'\177ELF' ]
}

# In a package for this platform. Its launcher would only cost a process.
find_native() {
	local variant file

	for variant in $(grep -qw avx2 /proc/cpuinfo || echo -baseline) ""; do
		while read -r file; do
			! is_native "$file" || { echo "$file"; return; }
		done < <(find node_modules -path "*-linux-$arch$variant/*" -name "$1")
	done
}

write_run() {
	local bin script native other

	read -r bin script < <(node -p '
	    const { name, bin } = require(process.argv[1]);
	    const own = name.split("/").pop();
	    (typeof bin == "string" ? [own, bin] :
	        Object.entries(bin ?? {})[0] ?? []).join(" ")' \
	    "./node_modules/$package/package.json")
	[ -n "$script" ] || die "the package $package has no program"
	script=node_modules/$package/$script
	native=$(find_native "$bin")
	if [ -n "$native" ] || is_native "$script"; then
		ln -s "${native:-$script}" run
		for other in node_modules/{,@*/}*-linux-*-{musl,baseline}; do
			[[ $native == "$other"/* ]] || rm -rf "$other"
		done
		rm -rf node
		return
	fi
	need_node $NODE_FOR_ENGINES
	[ -d node ] || { mkdir -p node/bin; ln -s "$(command -v node)" node/bin/node; }
	cat >run <<-END
	#!/bin/bash
	here=\$(readlink -f "\${0%/*}")
	exec "\$here/node/bin/node" "\$here"/${script@Q} "\$@"
	END
	chmod 755 run
}

case $(uname -m) in
x86_64) arch=x64 ;;
aarch64) arch=arm64 ;;
*) die "engines are published only for x86_64 and aarch64" ;;
esac

cd "$folder"
exec 9<.
flock -n 9 || die "$name is being installed already"
previous=$(readlink current || true)
if [ "$verb" = update ] && [ -z "$previous" ]; then
	die "$name is not installed; run 'muster engine install $name'"
fi

rm -rf draft
trap 'rm -rf "$folder/draft"' EXIT
mkdir -p draft/home draft/release
cd draft/release
export HOME=$folder/draft/home PATH=$PWD/node/bin:$PATH
export NODE_NO_WARNINGS=1 npm_config_registry=$registry npm_config_progress=false \
    npm_config_update_notifier=false npm_config_loglevel=error \
    npm_config_fetch_retries=1

need_node $NODE_FOR_NPM
version=$(npm view "$package@$wanted" version </dev/null | tail -n 1) ||
    unreachable "$package@$wanted" registry
[[ $version =~ ^[A-Za-z0-9.+-]{1,64}$ ]] || die "$package has no one version $wanted"

# One that no longer runs, as when the system's Node.js has gone, is made anew.
if [ "$version" = "${previous%@*}" ] && runs "$folder/current" &>/dev/null; then
	echo "$name $version is installed already."
	exit 0
fi

echo "Fetching $package@$version"
# This keeps npm here. --prefix would too, but loses the machine's own npmrc.
echo '{}' >package.json
npm install --ignore-scripts --no-audit --no-fund \
    "$package@$version" </dev/null || unreachable "$package@$version" registry
write_run
runs "$PWD" || die "$name $version does not run here"

cd "$folder"
release=$version@$RANDOM$RANDOM
mv draft/release "$release"
sync -f "$release"
ln -s "$release" draft/current
mv -T draft/current current

# Engines that are running still read the last one.
for old in *@*; do
	[ "$old" = "$release" ] || [ "$old" = "$previous" ] || rm -rf "./$old"
done
echo "Installed $name $version."
