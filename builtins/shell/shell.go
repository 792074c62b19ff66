package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
)

// maxCommand is just under the most that Linux takes as one argument.
const maxCommand = 128_000

type shellArgs struct {
	Command string  `json:"command"`
	Cwd     string  `json:"cwd,omitempty" desc:"Default: the first root"`
	Stdin   string  `json:"stdin,omitempty" audit:"size" desc:"Input, then its end; with wait 0 it stays open for shell_job"`
	Wait    float64 `json:"wait" default:"30" min:"0" desc:"Seconds (50 at most) until it goes on as a job"`
	Timeout float64 `json:"timeout,omitzero" min:"0" max:"86400" desc:"Seconds until it is killed; default 3600"`
}

const defaultTimeout = time.Hour

func (s *Shell) shellTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name: "shell", Description: s.describe(), Timeout: bridge.NoTimeout, OpenWorld: s.openWorld(),
	}, s.run)
}

func (s *Shell) openWorld() bool { return s.options.Sandbox.Network || s.options.Sandbox.Disabled }

func (s *Shell) describe() string {
	text := "Run a " + interpreter("").Args[0] + " command in a new shell with no terminal. Returns stdout and stderr in order (head and tail if long) and the exit code. "
	options, level := s.options.Sandbox, s.Expected()
	if !options.Disabled {
		if options.Roots.ReadOnly {
			text += "Reads the roots, system and toolchains; writes only a private ~ and $TMPDIR. "
		} else {
			text += "Writes only the roots and a private ~ and $TMPDIR; also reads the system and toolchains. "
		}
		switch {
		case options.Network:
		case level.Private:
			text += "No network but a loopback that commands share. "
		default:
			text += "No network or loopback. "
		}
	}
	return text + "Sandbox: " + level.String() + "."
}

func (s *Shell) run(ctx context.Context, call *bridge.Call, args shellArgs) (bridge.Result, error) {
	switch {
	case strings.TrimSpace(args.Command) == "":
		return bridge.Result{}, errors.New("the command is empty")
	case strings.ContainsRune(args.Command, 0):
		return bridge.Result{}, errors.New(`a command cannot hold a NUL; write it as \0 for printf, or pass it in stdin`)
	case len(args.Command) > maxCommand:
		return bridge.Result{}, fmt.Errorf("the command has %d bytes and the limit is %d; pass long text in stdin", len(args.Command), maxCommand)
	}
	c := newCommand(args, s.options.OneCall)
	wait := waitFor(args.Wait)
	if s.options.OneCall || c.timeout <= wait {
		wait = c.timeout + maxWait // the command's own end comes first
	}
	until := time.Now().Add(wait)
	job, err := s.jobs.Start(args.Command, c, func(ctx context.Context) { c.run(ctx, s.confiner) })
	if err != nil {
		return bridge.Result{}, fmt.Errorf("%w with shell_job", err)
	}
	select {
	case err = <-c.started:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		err = await(ctx, call.Host, job, until)
	}
	if err != nil {
		s.jobs.Drop(job)
		return bridge.Result{}, err
	}
	result, needed := s.report(job, call.Budget())
	if !needed {
		s.jobs.Drop(job)
	}
	return result, nil
}

func waitFor(seconds float64) time.Duration { return duration(min(seconds, maxWait.Seconds())) }

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
