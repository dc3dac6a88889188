package seal

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Checkpoint is a signed statement of a log's size and root hash.
type Checkpoint struct {
	Origin string // names the log
	Size   uint64
	Root   tlog.Hash
	Key    string // the public key that signs from here on, in an extension line
	Note   string // the whole signed text
}

var checkpointText = regexp.MustCompile(`(?m)^(\S+)\n(\d{1,19})\n(\S{44})\nkey (\S+)\n\n(?:— .*\n)+`)

var lineEnd = regexp.MustCompile(`[ \t]*(\r\n?|\n)`)

// ParseAll reads one or more checkpoints, one after another. It checks no signature.
func ParseAll(text string) ([]Checkpoint, error) {
	text = strings.TrimSpace(lineEnd.ReplaceAllString(text, "\n")) + "\n"
	var all []Checkpoint
	for _, m := range checkpointText.FindAllStringSubmatch(text, -1) {
		size, _ := strconv.ParseUint(m[2], 10, 64) // 19 digits fit
		root, err := tlog.ParseHash(m[3])
		if err != nil {
			return nil, fmt.Errorf("the checkpoint of size %d: %w", size, err)
		}
		all = append(all, Checkpoint{Origin: m[1], Size: size, Root: root, Key: m[4], Note: m[0]})
	}
	if len(all) == 0 || strings.TrimSpace(checkpointText.ReplaceAllString(text, "")) != "" {
		return nil, errors.New("expected whole checkpoints and nothing else, as `dragon-head audit checkpoint` prints them")
	}
	return all, nil
}

// Parse reads one checkpoint.
func Parse(text string) (Checkpoint, error) {
	all, err := ParseAll(text)
	if err != nil {
		return Checkpoint{}, err
	}
	return all[0], nil
}

// Seal is a log.sealed event, with its checkpoint parsed.
type Seal struct {
	Checkpoint
	Sealed events.LogSealed
}

// Read decodes a log.sealed event. It checks no signature.
func Read(e events.Event) (s Seal, err error) {
	if s.Sealed, err = events.Decode[events.LogSealed](e); err == nil {
		s.Checkpoint, err = Parse(s.Sealed.Checkpoint)
	}
	return s, err
}

// SignedBy reports whether a public key has signed the checkpoint.
func (c Checkpoint) SignedBy(key string) bool {
	verifier, err := note.NewVerifier(key)
	if err == nil {
		_, err = note.Open([]byte(c.Note), note.VerifierList(verifier))
	}
	return err == nil
}

// Sign makes the checkpoint of a tree with the newest key. If another signed
// the checkpoint before, it signs too, and so hands over to the newest.
func (k Keys) Sign(origin string, t *Tree, before string) (string, error) {
	newest := k.Pairs[len(k.Pairs)-1]
	var signers []note.Signer
	for _, pair := range k.Pairs {
		if pair == newest || pair.Public == before {
			signer, err := note.NewSigner(pair.Private)
			if err != nil {
				return "", err
			}
			signers = append(signers, signer)
		}
	}
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\nkey %s\n", origin, t.Size, t.Root(), newest.Public)}, signers...)
	return string(signed), err
}
