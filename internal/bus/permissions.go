package bus

import (
	"fmt"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

func inboxPrefix(role Role) string { return "_INBOX_" + string(role) }

// permissions is what role may publish and hear. It is the first of two
// defences: the server sends replies and deliveries to any subject that a
// client names, so consumers also check each event's signature.
func permissions(role Role) *server.Permissions {
	const api = "$JS.API."
	pub := &server.SubjectPermission{}
	sub := &server.SubjectPermission{Allow: []string{inboxPrefix(role) + ".>"}}
	allow := func(subjects ...string) { pub.Allow = append(pub.Allow, subjects...) }
	if role == Setup {
		allow(api + ">")
		return &server.Permissions{Publish: pub, Subscribe: sub}
	}

	for _, stream := range []string{LogStream, StateStream, BlobStream} {
		allow(api+"STREAM.INFO."+stream, api+"STREAM.MSG.GET."+stream)
	}
	consumer := func(verb, name string) string { return api + "CONSUMER." + verb + "." + LogStream + "." + name }
	allow(consumer("CREATE", ">"), consumer("INFO", "*"), consumer("DELETE", "*"), consumer("MSG.NEXT", "*"))
	for _, q := range queues {
		pub.Deny = append(pub.Deny, consumer("CREATE", q.name), consumer("CREATE", q.name+".>"), consumer("DELETE", q.name))
		if q.owner == role {
			allow("$JS.ACK."+LogStream+"."+q.name+".>", "$JS.ACK.*.*."+LogStream+"."+q.name+".>")
		} else {
			pub.Deny = append(pub.Deny, consumer("MSG.NEXT", q.name))
		}
	}
	for _, kind := range events.Kinds() {
		if kind.Publisher() == role {
			allow(kind.Filter("*"))
		}
	}
	switch role {
	case events.Edge:
		allow(StatePrefix + string(role))
	case events.Browser:
		allow(BlobPrefix+">", live.HeartbeatSubject)
		sub.Allow = append(sub.Allow, live.ViewPrefix+"*", live.HeartbeatSubject)
	case events.HITL:
		allow(StatePrefix+string(role), live.CommandPrefix+">", live.ViewPrefix+"*")
		sub.Allow = append(sub.Allow, live.CommandPrefix+">")
	case events.Policy:
		allow(live.ViewPrefix + "*")
	case events.Audit:
		allow(StatePrefix+string(role), StatePrefix+"progress.*")
		sub.Allow = append(sub.Allow, live.HeartbeatSubject)
	case Operator:
		allow(live.CommandPrefix+">", live.ViewPrefix+"*")
	}
	// A worker saves profiles, and only the operator sets secrets.
	if writable, ok := map[Role]string{events.Browser: "profile.*", Operator: ">"}[role]; ok {
		allow(VaultPrefix+writable, api+"STREAM.INFO."+VaultStream, api+"STREAM.MSG.GET."+VaultStream)
	}
	// A worker stores artifacts, the edge reads them, and the operator removes them.
	if role == events.Browser || role == Operator {
		allow(ArtifactPrefix + ">")
	}
	if role == events.Browser || role == Operator || role == events.Edge {
		allow(api+"STREAM.INFO."+ArtifactStream, api+"STREAM.MSG.GET."+ArtifactStream)
	}
	p := &server.Permissions{Publish: pub, Subscribe: sub}
	if role == events.Browser || role == events.HITL {
		// They may answer a request that they got, and write to nobody's inbox otherwise.
		p.Response = &server.ResponsePermission{MaxMsgs: 1, Expires: server.DEFAULT_ALLOW_RESPONSE_EXPIRATION}
	}
	return p
}

// Users lists the NATS users of a keyring, each with its permissions.
func (k Keyring) Users() []*server.NkeyUser {
	users := make([]*server.NkeyUser, len(Roles))
	for i, role := range Roles {
		users[i] = &server.NkeyUser{Nkey: k[role].Login, Permissions: permissions(role)}
	}
	return users
}

// ServerConfig is the part of an external nats-server's configuration that admits the keyring's roles.
func (k Keyring) ServerConfig() []byte {
	out := fmt.Appendf(nil, "# Dragon Head's users. Include this file in nats-server's configuration.\nmax_payload: %d\nauthorization {\n  users: [\n", MaxEventBytes)
	list := func(subjects []string) []byte {
		text := []byte("[")
		for _, s := range subjects {
			text = fmt.Appendf(text, "\n          %q", s)
		}
		return append(text, "\n        ]"...)
	}
	for i, user := range k.Users() {
		p := user.Permissions
		out = fmt.Appendf(out, "    { # %s\n      nkey: %s\n      permissions: {\n        publish: { allow: %s, deny: %s }\n        subscribe: { allow: %s }\n        allow_responses: %t\n      }\n    }\n",
			Roles[i], user.Nkey, list(p.Publish.Allow), list(p.Publish.Deny), list(p.Subscribe.Allow), p.Response != nil)
	}
	return append(out, "  ]\n}\n"...)
}
