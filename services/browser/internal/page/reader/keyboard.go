package reader

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"
)

// Why text could not be entered.
var (
	ErrNoFocus  = errors.New("it does not take the keyboard's focus")
	ErrBadValue = errors.New("the field does not accept that value")
)

// maxKeystrokes is the longest text that is typed key by key. Longer text is inserted whole, as a paste would be.
const maxKeystrokes = 300

const shift = 8

// Modifiers is a set of keys that are held down.
type Modifiers int64

var modifierKeys = map[int64]string{1: kb.Alt, 2: kb.Control, 4: kb.Meta, shift: kb.Shift}

// ParseModifiers reads names such as "Shift" and "Control".
func ParseModifiers(names []string) (m Modifiers, err error) {
	for _, name := range names {
		bit := modifierBits[strings.ToLower(strings.TrimSpace(name))]
		if bit == 0 {
			return 0, errors.New("modifiers takes Shift, Control, Alt and Meta")
		}
		m |= Modifiers(bit)
	}
	return m, nil
}

// around puts events between the keys' going down and their coming up, for pages that keep track of those themselves.
func (m Modifiers) around(events ...any) []any {
	for _, bit := range slices.Sorted(maps.Keys(modifierKeys)) {
		if int64(m)&bit != 0 {
			key := *kb.Keys[[]rune(modifierKeys[bit])[0]]
			events = slices.Concat(keystroke(&key, int64(m))[:1], events, keystroke(&key, 0)[1:])
		}
	}
	return events
}

// FocusAtEnd is Focus, with the caret after the text unless the element had the keyboard already.
func (e Element) FocusAtEnd(ctx context.Context) error {
	var had bool
	if err := e.call(ctx, &had, "hasFocus"); err != nil || had {
		return err
	}
	if err := e.Focus(ctx); err != nil {
		return err
	}
	return e.call(ctx, nil, "placeCaret", true)
}

// Focus gives the element the keyboard.
func (e Element) Focus(ctx context.Context) error {
	var has bool
	if err := e.call(ctx, &has, "takeFocus"); err != nil || has {
		return err
	}
	return ErrNoFocus
}

// textEvents never presses Enter or Tab, which would act on something other than the field.
func textEvents(text string, byKey bool) (events []any) {
	if text == "" {
		return nil
	}
	if !byKey || utf8.RuneCountInString(text) > maxKeystrokes {
		return []any{input.InsertTextParams{Text: text}}
	}
	for _, r := range text {
		if key := kb.Keys[r]; key != nil && r >= ' ' && r <= '~' {
			events = append(events, keystroke(key, 0)...)
		} else {
			events = append(events, input.InsertTextParams{Text: string(r)})
		}
	}
	return events
}

// isKeyed reports whether text that is typed key by key ends with a real key.
func isKeyed(text string) bool {
	last := text[len(text)-1]
	return last >= ' ' && last <= '~' && utf8.RuneCountInString(text) <= maxKeystrokes
}

func keystroke(key *kb.Key, modifiers int64, commands ...string) []any {
	if key.Shift {
		modifiers |= shift
	}
	up := input.DispatchKeyEventParams{Type: "keyUp", Key: key.Key, Code: key.Code, WindowsVirtualKeyCode: key.Windows, Modifiers: modifiers}
	down := up
	down.Type, down.Commands = "rawKeyDown", commands
	if key.Print && modifiers&^shift == 0 {
		down.Type, down.Text, down.UnmodifiedText = "keyDown", key.Text, key.Unmodified
	}
	return []any{down, up}
}

// Key is a key with the modifiers that are held down for it.
type Key struct {
	key       *kb.Key
	modifiers int64
}

var (
	modifierBits = map[string]int64{"alt": 1, "option": 1, "control": 2, "ctrl": 2, "meta": 4, "cmd": 4, "command": 4, "shift": shift}
	keyAliases   = map[string]string{"return": "enter", "esc": "escape", "del": "delete", "space": " ", "up": "arrowup", "down": "arrowdown", "left": "arrowleft", "right": "arrowright"}
	namedKeys    = sync.OnceValue(func() map[string]*kb.Key {
		keys := map[string]*kb.Key{}
		for _, r := range slices.Backward(slices.Sorted(maps.Keys(kb.Keys))) {
			keys[strings.ToLower(kb.Keys[r].Key)] = kb.Keys[r]
		}
		return keys
	})
)

// ParseKey reads a key such as "Enter", "a" or "Control+Shift+ArrowLeft".
func ParseKey(text string) (Key, error) {
	var k Key
	for {
		name, rest, _ := strings.Cut(text, "+")
		bit := modifierBits[strings.ToLower(strings.TrimSpace(name))]
		if bit == 0 || rest == "" {
			break
		}
		k.modifiers, text = k.modifiers|bit, rest
	}
	if r, size := utf8.DecodeRuneInString(text); size == len(text) && r >= ' ' && r <= '~' {
		if k.modifiers&^shift != 0 {
			r = unicode.ToLower(r)
		}
		k.key = kb.Keys[r]
	} else {
		name := strings.ToLower(strings.TrimSpace(text))
		k.key = namedKeys()[cmp.Or(keyAliases[name], name)]
	}
	if k.key == nil {
		return k, errors.New("not a key: use a name such as Enter, Tab, Escape, Space or ArrowDown, or one character, after any of Control+, Shift+, Alt+ and Meta+")
	}
	return k, nil
}

// Name is the key's DOM name, such as "Enter" or " ".
func (k Key) Name() string { return k.key.Key }

// Command is the editing command that the key stands for: "selectAll", "copy", "cut", "paste" or "".
func (k Key) Command() string {
	name, control := k.key.Key, k.modifiers&(2|4) != 0 && k.modifiers&1 == 0
	switch {
	case control && name == "a":
		return "selectAll"
	case control && (name == "c" || name == "Insert"), name == "Copy":
		return "copy"
	case control && name == "x", k.modifiers == shift && name == "Delete", name == "Cut":
		return "cut"
	case control && name == "v", k.modifiers == shift && name == "Insert", name == "Paste":
		return "paste"
	}
	return ""
}

// Text is the character that the key types, or "".
func (k Key) Text() string {
	if !k.key.Print || k.modifiers&^shift != 0 || k.key.Text < " " {
		return ""
	}
	return k.key.Text
}

// String is the key's name after its modifiers, such as "Control+s".
func (k Key) String() string {
	name := k.key.Key
	for _, modifier := range []string{"Shift", "Meta", "Alt", "Control"} {
		if k.modifiers&modifierBits[strings.ToLower(modifier)] != 0 {
			name = modifier + "+" + name
		}
	}
	return name
}

// Press sends a key to whatever has the focus in the element's tab.
func (e Element) Press(ctx context.Context, k Key) error {
	var commands []string
	if command := k.Command(); command != "" {
		commands = []string{command} // macOS binds no shortcuts in the page itself
	}
	return ignorePageReaction(sendInput(ctx, e.doc.tab, keystroke(k.key, k.modifiers, commands...)...))
}
