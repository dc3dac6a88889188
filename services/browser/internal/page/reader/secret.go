package reader

import "context"

// EnterSecret is Enter for text that must reach no other document. The field counts as a password field from then on.
func (e Element) EnterSecret(ctx context.Context, text string, replace bool) error {
	entered := true
	if err := unlessReaction(e.doc.call(ctx, &entered, "enterSecret", e.n, text, !replace)); err != nil || entered {
		return err
	}
	return ErrNoFocus
}
