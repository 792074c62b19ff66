package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

// How many arguments an audit line holds, and how many bytes of each.
const (
	maxAuditedArguments = 64
	maxAuditedValue     = 500
)

type auditLine struct {
	Time         time.Time `json:"time"`
	Tool         string    `json:"tool"`
	Via          []string  `json:"via,omitempty"`
	Arguments    Object    `json:"arguments"`
	Outcome      string    `json:"outcome"`
	Milliseconds float64   `json:"ms"`
	Bytes        int       `json:"bytes"`
	Usage        *Usage    `json:"usage,omitempty"`
}

func (s *Server) audit(ctx context.Context, call *Call, tool *entry, result *Result, err error, took time.Duration) {
	outcome := "ok"
	switch {
	case errors.Is(err, context.Canceled):
		outcome = "cancelled"
	case err != nil || result.IsError:
		outcome = "error"
	}
	if slog.Default().Enabled(ctx, slog.LevelDebug) {
		slog.DebugContext(ctx, "call", "tool", call.request.Tool, "outcome", outcome, "took", took)
	}
	if s.options.Audit == nil {
		return
	}
	line := auditLine{
		Time: time.Now().UTC(), Tool: auditedText(call.request.Tool), Via: call.request.callers, Outcome: outcome,
		Milliseconds: float64(took.Microseconds()) / 1000, Usage: result.Usage,
		Bytes: len(result.Text) + len(result.Relayed.Get("content")),
	}
	for _, argument := range call.Arguments[:min(len(call.Arguments), maxAuditedArguments)] {
		line.Arguments = append(line.Arguments, jsonrpc.Member{Name: auditedText(argument.Name), Value: auditedValue(tool, argument)})
	}
	s.auditMu.Lock()
	defer s.auditMu.Unlock()
	if _, err := s.options.Audit.Write(append(jsonrpc.MustMarshal(line), '\n')); err != nil {
		slog.ErrorContext(ctx, "cannot write the audit log", "error", err)
	}
}

// auditedValue says what was asked for without copying content into the log.
func auditedValue(tool *entry, argument jsonrpc.Member) JSON {
	declared := tool.argumentShape().field(argument.Name)
	switch kind := argument.Value.Kind(); {
	case redact.SecretName(argument.Name):
		return jsonrpc.String(redact.Mask)
	case kind == '{', kind == '[', declared == nil, declared.sizeOnly:
		return jsonrpc.String(fmt.Sprintf("[%d bytes]", len(argument.Value)))
	case kind == '"':
		return jsonrpc.String(auditedText(jsonrpc.Unquote(argument.Value)))
	}
	return argument.Value
}

func auditedText(text string) string {
	// Known secrets are masked before the cut, which could otherwise leave the start of one.
	return redact.Likely(Abbreviate(redact.Known(text), maxAuditedValue))
}
