// Package teams posts Adaptive Cards through a Microsoft Teams Workflows webhook.
package teams

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/post"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notify"
)

type object = map[string]any

// Channel posts a card for each request and, since a webhook cannot edit one, another for its outcome.
func Channel(address, console string) notify.Channel {
	spacing := rate.NewLimiter(rate.Every(500*time.Millisecond), 2) // the webhook takes four in a second
	return notify.Channel{
		Name: "teams",
		// The Flow bot may post 25 times in five minutes. The webhook answers 202 past that, so a lost card would go unnoticed.
		Pace: rate.NewLimiter(rate.Every(21*time.Second), 10),
		Send: func(ctx context.Context, n notice.Notice, _ string) (string, error) {
			body, err := plainjson.Marshal(message(n, console))
			if err == nil {
				err = spacing.Wait(ctx)
			}
			if err != nil {
				return "", err
			}
			switch _, err = post.Send(ctx, address, nil, body); {
			case err == nil:
				return "", nil
			case post.HasStatus(err, http.StatusRequestEntityTooLarge):
				return "", fmt.Errorf("%w: %w", notify.ErrRefused, err)
			}
			return "", fmt.Errorf("%w; if this lasts, check approval.teams_url and that its workflow is on", err)
		},
	}
}

// message puts borrowed text only in text runs, which unlike text blocks and fact sets take no Markdown.
func message(n notice.Notice, console string) object {
	body := []object{{"type": "TextBlock", "text": n.Headline(), "weight": "Bolder", "size": "Medium", "wrap": true}}
	for _, f := range n.Facts() {
		body = append(body, object{"type": "RichTextBlock", "spacing": "Small", "inlines": []object{
			{"type": "TextRun", "text": f.Label + ": ", "weight": "Bolder"},
			{"type": "TextRun", "text": noFunctions.Replace(f.Value)},
		}})
	}
	return object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": nil,
		"content": object{
			"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "body": body,
			"actions": []object{{"type": "Action.OpenUrl", "title": "Open in the console", "url": n.Link(console)}},
		},
	}}}
}

// noFunctions breaks the only markup that a text run has.
var noFunctions = strings.NewReplacer("{{DATE(", "{{ DATE(", "{{TIME(", "{{ TIME(")
