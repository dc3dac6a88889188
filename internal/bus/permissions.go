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
	p := &server.Permissions{Publish: pub, Subscribe: sub}
	allow := func(subjects ...string) { pub.Allow = append(pub.Allow, subjects...) }
	if role == Setup {
		allow(api + ">")
		return p
	}

	allowReading := func(streams ...string) {
		for _, stream := range streams {
			allow(api+"STREAM.INFO."+stream, api+"STREAM.MSG.GET."+stream)
		}
	}
	allowReading(LogStream, StateStream, BlobStream)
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
	// This lets a role answer a request that it got, and write to nobody's inbox otherwise.
	mayAnswer := &server.ResponsePermission{MaxMsgs: 1, Expires: server.DEFAULT_ALLOW_RESPONSE_EXPIRATION}
	switch role {
	case events.Edge:
		allow(StatePrefix+string(role), live.ViewPrefix+"*")
		allowReading(ArtifactStream)
	case events.Browser: // it saves profiles, and only the operator sets secrets
		allow(BlobPrefix+">", live.HeartbeatSubject, VaultPrefix+"profile.*", ArtifactPrefix+">")
		allowReading(VaultStream, ArtifactStream)
		sub.Allow = append(sub.Allow, live.ViewPrefix+"*", live.HeartbeatSubject)
		p.Response = mayAnswer
	case events.HITL:
		allow(StatePrefix+string(role), live.CommandPrefix+">", live.ViewPrefix+"*", AnswerPrefix+">")
		allowReading(AnswerStream) // no other service may, or it could put a revoked answer back
		sub.Allow = append(sub.Allow, live.CommandPrefix+">")
		p.Response = mayAnswer
	case events.Policy:
		allow(live.ViewPrefix + "*")
	case events.Audit:
		allow(StatePrefix+string(role), StatePrefix+"progress.*")
		sub.Allow = append(sub.Allow, live.HeartbeatSubject)
	case Operator: // it writes to the artifacts and the answers in order to remove them
		allow(live.CommandPrefix+">", live.ViewPrefix+"*", VaultPrefix+">", ArtifactPrefix+">", AnswerPrefix+">")
		allowReading(VaultStream, ArtifactStream, AnswerStream)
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
