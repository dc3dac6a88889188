#!/bin/sh
# Keeps the keys of a Compose deployment. Each lives in one volume, which only the containers that need it mount.
set -eu
umask 077
cd /volumes/keys

roles='mcp-edge browser policy hitl audit operator setup'
agents=mcp-edge/agents.tokens
reviewers=hitl/reviewers.tokens
secrets="audit/seal.key vault/vault.key $agents $reviewers"
for role in $roles; do secrets="$secrets $role/$role.key"; done

# put copies a file into a volume, whole or not at all.
put() {
	cmp -s "$1" "$2" && return
	cp "$1" "$2.new"
	sync "$2.new"
	mv "$2.new" "$2"
}

# complete makes whatever is missing, and hands out the public files.
complete() {
	all=$(mktemp -d)
	for file in $secrets setup/public.json; do
		[ ! -e "$file" ] || cp "$file" "$all"
	done
	dragon-head setup keys "$all" >/dev/null
	for file in $secrets; do
		[ -e "$file" ] || put "$all/${file#*/}" "$file"
	done
	for role in $roles; do put "$all/public.json" "$role/public.json"; done
	put "$all/seal.pub" operator/seal.pub
	put "$all/nats-auth.conf" nats/nats-auth.conf
}

show() {
	sed 's/^/MCP      /; s/:/  /' $agents
	sed 's/^/console  /; s/:/  /' $reviewers
}

case $* in
'')
	complete
	echo 'The keys are ready. For the tokens, run: docker compose run --rm keys show'
	;;
show)
	complete
	show
	;;
new-tokens)
	rm -f $agents $reviewers
	complete
	show
	echo 'They take effect after: docker compose restart mcp-edge hitl' >&2
	;;
new-seal)
	DRAGON_HEAD_HOME=$PWD/audit dragon-head audit key --rotate
	complete
	;;
new-key\ *)
	one=$(mktemp -d)
	complete
	cp setup/public.json "$one"
	dragon-head setup replace-key "$one" "$2" >/dev/null
	put "$one/$2.key" "$2/$2.key"
	complete
	echo "$2 has a new key. It takes effect after: docker compose up --wait"
	;;
*)
	echo 'usage: docker compose run --rm keys [show | new-tokens | new-seal | new-key ROLE]' >&2
	exit 2
	;;
esac
