// Package rescue keeps a panic in one call from ending the server.
package rescue

import (
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/mcpbridge/mcpbridge/internal/redact"
)

// As logs a panic and turns it into an error that shows nothing of it. It has to be deferred directly.
func As(err *error, what string) {
	if cause := recover(); cause != nil {
		slog.Error("panic", "in", what, "cause", redact.Known(fmt.Sprint(cause)), "stack", string(debug.Stack()))
		*err = fmt.Errorf("%s failed unexpectedly; the server's log has the details", what)
	}
}
