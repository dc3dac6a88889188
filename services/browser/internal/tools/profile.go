package tools

import (
	"context"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const saveLimit = 5 * time.Second

// saveProfile comes before a result, so that a login which the agent has heard of survives a kill.
func (c call) saveProfile(o result.Object) result.Object {
	if c.set.cfg.SaveProfile == nil || c.Context().Err() != nil {
		return o
	}
	ctx, cancel := context.WithTimeout(c.Context(), saveLimit)
	defer cancel()
	if err := c.set.cfg.SaveProfile(ctx); err != nil {
		return o.With("profile_not_saved", err.Error())
	}
	return o
}
