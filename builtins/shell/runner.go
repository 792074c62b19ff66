package shell

import (
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jobs"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

// Limits on jobs.
const (
	maxRunning = 64
	maxEnded   = 32
	keepEnded  = time.Hour
	// maxWait ends a call before hosts give up on it, which would cancel the command.
	maxWait = 50 * time.Second
)

// Options describe the shell. The zero value works in the current folder, sandboxed, with no network.
type Options struct {
	Sandbox sandbox.ConfineOptions
	// OneCall says that no later call can come, so that each waits for its command's end.
	OneCall bool
}

// Shell runs commands and keeps their jobs.
type Shell struct {
	options  Options
	confiner *sandbox.Confiner
	jobs     jobs.Table[*command]
	// levelNote tells the model once if the sandbox is not the one described.
	levelNote sync.Once
}

// New checks the options, and starts nothing.
func New(options Options) (*Shell, error) {
	confiner, err := sandbox.NewConfiner(options.Sandbox)
	if err != nil {
		return nil, err
	}
	return &Shell{options: options, confiner: confiner, jobs: jobs.Table[*command]{
		MaxRunning: maxRunning, MaxEnded: maxEnded, KeepEnded: keepEnded, Release: func(c *command) { c.output.release() },
	}}, nil
}

// Tools returns shell and shell_job.
func (s *Shell) Tools() []bridge.Tool { return []bridge.Tool{s.shellTool(), s.jobTool()} }

// Expected returns the sandbox level that the tool's description states.
func (s *Shell) Expected() sandbox.Level { return s.confiner.Expected() }

// Check runs an empty command, and returns the sandbox level reached or why no command can run.
func (s *Shell) Check() (sandbox.Level, error) {
	level, err := s.confiner.Level()
	if err != nil {
		return level, err
	}
	process, err := s.confiner.Start(interpreter("exit"))
	if err == nil {
		_, err = process.Wait()
	}
	return level, err
}

// Close ends every command.
func (s *Shell) Close() {
	s.jobs.Close()
	s.confiner.Close()
}

// interpreter prepares a shell that reads no start-up file. Models write bash, so that comes first.
func interpreter(script string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		path, err := exec.LookPath("pwsh")
		if err != nil {
			path, err = exec.LookPath("powershell")
		}
		return &exec.Cmd{Path: path, Args: []string{"PowerShell", "-NoProfile", "-NonInteractive", "-Command", script}, Err: err}
	}
	for _, path := range []string{"/bin/bash", "/usr/local/bin/bash", "/run/current-system/sw/bin/bash"} {
		if _, err := exec.LookPath(path); err == nil {
			return &exec.Cmd{Path: path, Args: []string{"bash", "--norc", "-c", script}}
		}
	}
	return &exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", script}}
}
