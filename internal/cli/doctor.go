package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/keys"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

const (
	statusOK      = "ok"
	statusWarning = "warning"
	statusFault   = "fault"
)

// finding is one line of doctor's report.
type finding struct {
	// Scope is the entry that was examined, or "" for the flags given.
	Scope   string `json:"scope,omitempty"`
	Subject string `json:"subject"`
	Status  string `json:"status"`
	Text    string `json:"text"`
	Fix     string `json:"fix,omitempty"`
}

type findings []finding

func (f *findings) add(status, subject, text, fix string) {
	*f = append(*f, finding{Subject: subject, Status: status, Text: redact.Known(text), Fix: fix})
}

func (f *findings) ok(subject, format string, args ...any) {
	f.add(statusOK, subject, fmt.Sprintf(format, args...), "")
}

// fault reports an error. Ours end in their fix, after a semicolon; for any other, fallback is the fix.
func (f *findings) fault(subject string, err error, fallback string) {
	text, fix, found := strings.Cut(err.Error(), "; ")
	if !found || strings.Contains(err.Error(), "\n") {
		text, fix = err.Error(), fallback
	}
	f.add(statusFault, subject, text, redact.Known(fix))
}

type doctorCommand struct {
	JSON    bool `env:"-" help:"Print the findings as JSON."`
	Project bool `env:"-" help:"Also start the entries of the project in this folder, which can run any program."`
	NoHosts bool `env:"-" help:"Check only the flags given, and no host's entry."`
}

func (c doctorCommand) Run(ctx context.Context, a *app) error {
	startLogging(slog.LevelError, a.flags.Verbose)
	report := a.examineFlags(ctx)
	if !c.NoHosts {
		report = append(report, examineHosts(ctx, c.Project)...)
	}
	if !c.JSON {
		printFindings(report)
	} else if err := printJSON(report); err != nil {
		return err
	}
	if slices.ContainsFunc(report, func(f finding) bool { return f.Status == statusFault }) {
		return errReported
	}
	return nil
}

// examineFlags builds each group by itself, so that one fault does not hide the next.
func (a *app) examineFlags(ctx context.Context) (report findings) {
	if err := a.startServer(); err != nil {
		report.fault("flags", err, "change that flag")
		return report
	}
	for _, group := range a.groups() {
		if err := group.add(ctx); err != nil {
			report.fault(group.name, err, "change that flag")
		} else {
			group.examine(ctx, &report)
		}
	}
	examineKeys(&report)
	tools := a.server.Tools(ctx)
	report.ok("tools", "%d, in %d bytes of definitions", len(tools), len(bridge.Definitions(tools)))
	return report
}

func examineKeys(report *findings) {
	if _, err := userdir.Config(); err != nil {
		report.add(statusWarning, "keys", "there is no home folder for stored keys and servers", err.Error())
		return
	}
	path, _ := keys.Path()
	stored, err := keys.Stored()
	if err != nil {
		report.fault("keys", err, "mend or delete the file")
	} else if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o044 != 0 && os.PathSeparator == '/' {
		report.add(statusFault, "keys", "other users can read "+path, fmt.Sprintf("chmod 600 %q", path))
	} else if len(stored) > 0 {
		report.ok("keys", "%d stored", len(stored))
	}
}

// printFindings uses colour and symbols on a terminal only.
func printFindings(report findings) {
	marks := map[string]string{statusOK: "ok     ", statusWarning: "warning", statusFault: "FAULT  "}
	indent := "\n          "
	if isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" {
		marks = map[string]string{statusOK: "\x1b[32m✓\x1b[0m", statusWarning: "\x1b[33m!\x1b[0m", statusFault: "\x1b[31m✗\x1b[0m"}
		indent = "\n    "
	}
	for i, f := range report {
		if i == 0 || f.Scope != report[i-1].Scope {
			if i > 0 {
				fmt.Println()
			}
			fmt.Println(cmp.Or(f.Scope, "With the flags given here"))
		}
		text := f.Text
		if f.Fix != "" {
			text += "\nfix: " + f.Fix
		}
		fmt.Printf("  %s %s: %s\n", marks[f.Status], f.Subject, strings.ReplaceAll(text, "\n", indent))
	}
}
