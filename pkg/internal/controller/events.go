package controller

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/convoy-release/convoy/pkg/internal/text"
)

// Event is something that happened to an object.
type Event struct {
	Type, Reason, Message string
}

// Announce records Events. They are sent in the background, and may be lost.
func (m *Manager) Announce(subject runtime.Object, events ...Event) {
	for _, event := range events {
		m.events.Event(subject, event.Type, event.Reason, text.Clip(event.Message))
	}
}
