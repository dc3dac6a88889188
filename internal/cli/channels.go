package cli

import (
	"context"

	"github.com/dragonhead/dragon-head/internal/bus"
)

// channels lists what runs beside the hitl service to reach people.
func (p *process) channels() ([]func(context.Context, *bus.Conn) error, error) {
	return p.notifiers(), nil
}
