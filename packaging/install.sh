#!/bin/sh
# Installs Dragon Head on Linux or macOS, once the archive matches its SHA-256 sum.
set -eu

releases=https://github.com/dragonhead/dragon-head/releases

usage() {
	cat <<END
usage: install.sh [--version 1.2.3 | --from FOLDER-OR-URL] [--to FOLDER]
  --version  the release to fetch; by default the latest
  --from     where the archives and SHA256SUMS are, such as the dist folder of a checkout
  --to       where the programs go; by default ~/.local/bin
END
}

fail() {
	printf 'install.sh: %s\n' "$1" >&2
	exit 1
}

# fetch NAME puts that file of the release in the work folder.
fetch() {
	case $from in
	https://*) curl --fail --silent --show-error --location --proto '=https' --output "$work/$1" "$from/$1" ;;
	*://*) fail "$from is not an https URL, so its sums would prove nothing" ;;
	*) cp -- "$from/$1" "$work/$1" ;;
	esac || fail "cannot get $1 from $from; nothing was installed"
}

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi
}

main() {
	from=$releases/latest/download to=
	while [ $# -gt 0 ]; do
		case $1:${2:+given} in
		--version:given) from=$releases/download/v${2#v} ;;
		--from:given) from=${2%/} ;;
		--to:given) to=$2 ;;
		-h:* | --help:*) usage && exit ;;
		*) usage >&2 && exit 2 ;;
		esac
		shift 2
	done
	to=${to:-$HOME/.local/bin}

	case $(uname -s) in
	Linux) os=linux ;;
	Darwin) os=darwin ;;
	*) fail "this script is for Linux and macOS, not $(uname -s); on Windows, unpack the release's .zip" ;;
	esac
	case $(uname -m) in
	x86_64 | amd64) arch=amd64 ;;
	aarch64 | arm64) arch=arm64 ;;
	*) fail "there is no build for $(uname -m); build one with go install" ;;
	esac
	archive=dragon-head_${os}_$arch.tar.gz

	work=$(mktemp -d) staged=
	trap 'rm -rf -- "$work" ${staged:+"$staged"}' EXIT
	trap 'exit 1' HUP INT TERM
	fetch SHA256SUMS
	want=$(tr -d '\r' <"$work/SHA256SUMS" | awk -v name="$archive" '$2 == name || $2 == "*" name { print tolower($1) }')
	[ -n "$want" ] || fail "SHA256SUMS has no line for $archive; nothing was installed"
	fetch "$archive"
	got=$(sha256 <"$work/$archive") || fail "sha256sum or shasum is needed to check the archive"
	[ "${got%% *}" = "$want" ] || fail "$archive does not match its SHA-256 sum; nothing was installed. Get it again"

	# A rename replaces a program that is running, and never leaves half of one.
	case $to in /*) ;; *) to=$PWD/$to ;; esac
	staged=$(mkdir -p "$to" && mktemp -d "$to/.dragon-head.XXXXXX") || fail "cannot write to $to; name another folder with --to"
	tar -xzof "$work/$archive" -C "$staged" dragon-head dragon-head-mcp
	version=$("$staged/dragon-head" version) || fail "the program does not run here; nothing was installed"
	mv -f "$staged/dragon-head" "$staged/dragon-head-mcp" "$to/"

	printf 'Installed %s in %s. Try: dragon-head demo\n' "$version" "$to"
	case :$PATH: in
	*:"$to":*) ;;
	*) printf 'First add %s to your PATH.\n' "$to" ;;
	esac
}

# Nothing runs until the whole script has arrived.
main "$@"
