package result

import "slices"

// Sensitive is text that the agent is given as it is, and the log is not. Until it is disclosed, it encodes as the log has it.
type Sensitive struct{ text, logged string }

// Confide wraps text for the agent alone.
func Confide(text string) Sensitive { return Sensitive{text, "[WITHHELD]"} }

// ConfideAs wraps text for the agent, with what the log has in its place.
func ConfideAs(text, logged string) Sensitive { return Sensitive{text, logged} }

// MarshalJSON writes what the log has.
func (s Sensitive) MarshalJSON() ([]byte, error) { return Encode(s.logged) }

// Disclosed returns a filtered result with its sensitive text in the clear, and whether it had any.
func (o Object) Disclosed() (disclosed Object, had bool) {
	var disclose func(any) any
	disclose = func(value any) any {
		switch v := value.(type) {
		case Sensitive:
			had = true
			return Clean{v.text}
		case Object:
			v = slices.Clone(v)
			for i := range v {
				v[i].Value = disclose(v[i].Value)
			}
			return v
		case []any:
			v = slices.Clone(v)
			for i := range v {
				v[i] = disclose(v[i])
			}
			return v
		}
		return value
	}
	disclosed, _ = disclose(o).(Object)
	return disclosed, had
}
