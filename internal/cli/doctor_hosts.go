package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/mount"
	"github.com/mcpbridge/mcpbridge/internal/hosts"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// hostPatience is how long the least patient host waits for a server to start.
const hostPatience = 10 * time.Second

// sparseEnvironment is what hosts that filter the environment leave a server.
var sparseEnvironment = []string{
	"HOME", "LOGNAME", "USER", "SHELL", "TMPDIR", "LANG",
	"APPDATA", "LOCALAPPDATA", "USERPROFILE", "SYSTEMROOT", "TEMP", "PATHEXT",
}

// examineHosts checks the user's entries. Those of the project in the working
// folder come from whoever wrote it and can run anything, so they are started only if trusted.
func examineHosts(ctx context.Context, trustProject bool) findings {
	all := hosts.All()
	reports := make([]findings, len(all))
	var examining sync.WaitGroup
	for i, host := range all {
		examining.Go(func() {
			forUser, _ := host.File(false)
			forProject, _ := host.File(true)
			for _, path := range slices.Compact(cleanList([]string{forUser, forProject})) {
				reports[i] = append(reports[i], examineHost(ctx, host, path, path == forUser || trustProject)...)
			}
		})
	}
	examining.Wait()
	report := slices.Concat(reports...)
	if len(report) == 0 {
		report.add(statusWarning, "hosts", "none has an mcpbridge entry", "mcpbridge install "+strings.Join(hosts.Names(), "|"))
	}
	return report
}

// examineHost starts our entries in one configuration file as its host would.
func examineHost(ctx context.Context, host hosts.Host, path string, trusted bool) (report findings) {
	entries, err := mount.ReadConfig(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		report.fault("configuration", err, "mend the file at that place")
	}
	for _, entry := range entries {
		switch {
		case entry.Name != hosts.EntryName && !entry.IsSelf():
		case trusted:
			examineEntry(ctx, host, entry, &report)
		default:
			report.add(statusWarning, "entry", "not started: "+entry.Target(), "if you trust this project, run: mcpbridge doctor --project")
		}
	}
	for i := range report {
		report[i].Scope = host.Name + ": " + path
	}
	return report
}

func examineEntry(ctx context.Context, host hosts.Host, written mount.Entry, report *findings) {
	reinstall := "run again, with your flags: mcpbridge install " + host.Name
	entry, err := written.Expand(os.Getenv)
	switch {
	case err != nil:
		report.add(statusFault, "entry", err.Error(), reinstall)
		return
	case entry.Disabled:
		report.add(statusWarning, "entry", "it is switched off", "switch it on in the host")
		return
	}
	entry.Env, entry.Prefix = environmentIn(host, entry.Env), new(false)
	if entry.Cwd == "" {
		entry.Cwd = os.TempDir()
	}
	if entry.IsSelf() { // first, as it fills the caches that the start relies on
		defer func(inner findings) { *report = append(*report, inner...) }(examineInside(ctx, entry))
	}
	server := bridge.NewServer(bridge.Options{})
	gateway := mount.Mount(server, []mount.Entry{entry}, mount.Options{})
	defer gateway.Close()
	starting, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	if status := gateway.Sync(starting)[0]; status.Error != "" {
		report.add(statusFault, "start", status.Error, reinstall)
	} else if tools := mountedTools(ctx, server); len(tools) == 0 {
		report.add(statusWarning, "start", "it lists no tools", reinstall)
	} else {
		report.ok("start", "it answers, and lists %d tools", len(tools))
		examineLimits(host, entry.Args, tools, report)
	}
}

// environmentIn returns the variables that a host gives an entry. Those that it would drop are empty.
func environmentIn(host hosts.Host, own map[string]string) map[string]string {
	environment := map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); host.PassesEnvironment || slices.Contains(sparseEnvironment, strings.ToUpper(name)) {
			environment[name] = value
		} else if name != "" {
			environment[name] = ""
		}
	}
	if environment["PATH"] = os.Getenv("PATH"); host.Name == "claude-desktop" && runtime.GOOS != "windows" {
		environment["PATH"] = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
	}
	maps.Copy(environment, own)
	return environment
}

// examineInside has the entry's own program check its flags, in the host's environment.
func examineInside(ctx context.Context, entry mount.Entry) (report findings) {
	ctx, cancel := context.WithTimeout(ctx, 2*warmWait)
	defer cancel()
	args := slices.DeleteFunc(slices.Clone(entry.Args), isServeWord)
	command := exec.CommandContext(ctx, entry.Command, append([]string{"doctor", "--json", "--no-hosts"}, args...)...)
	command.Dir, command.Env = entry.Cwd, []string{}
	for name, value := range entry.Env {
		if value != "" {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	output, _ := command.Output()          // it exits 1 over any fault
	_ = jsonrpc.Unmarshal(output, &report) // a program that cannot run shows when it is started
	return slices.DeleteFunc(report, func(f finding) bool { return f.Subject == "tools" })
}

func isServeWord(arg string) bool { return arg == "serve" }

// examineLimits holds what an entry serves against what its host can take.
func examineLimits(host hosts.Host, args []string, tools []bridge.Tool, report *findings) {
	line, err := parseFlags(slices.DeleteFunc(slices.Clone(args), isServeWord))
	if err != nil {
		line = new(flags) // a wrapper's arguments, such as docker's
	}
	if host.MaxTools > 0 && len(tools) > host.MaxTools {
		report.add(statusFault, "tool count", fmt.Sprintf("%d tools, where %s takes %d from all its servers", len(tools), host.Name, host.MaxTools),
			"add --lazy, or remove some with --deny-tool")
	}
	for _, tool := range tools {
		name := tool.Mounted.Definition.Text("name")
		if host.MaxName > 0 && len(name) > host.MaxName {
			report.add(statusWarning, "tool name", fmt.Sprintf("%s cuts %s to %d characters", host.Name, name, host.MaxName), "give its server or agent a shorter name")
		}
		if combined := tool.Mounted.Definition.Object("inputSchema").Only("oneOf", "anyOf", "allOf"); len(combined) > 0 && strings.HasPrefix(host.Name, "claude") {
			report.add(statusWarning, "tool schema", fmt.Sprintf("%s refuses the top-level %s of %s", host.Name, combined[0].Name, name), "--deny-tool "+name)
		}
	}
	if host.MaxOutput > 0 && line.MaxOutput > host.MaxOutput {
		report.add(statusWarning, "result size", fmt.Sprintf("%s may cut results of %d bytes", host.Name, line.MaxOutput), fmt.Sprint("--max-output ", host.MaxOutput))
	}
	if host.CannotAsk && line.Mount.Lazy && len(line.Approve) == 0 {
		report.add(statusFault, "approval", host.Name+" cannot ask for approval, so call_tool refuses every call", "add --approve with the tools that you trust, or drop --lazy")
	}
	if host.CannotAsk && len(line.Ask) > 0 {
		report.add(statusFault, "approval", host.Name+" cannot ask for approval, so the tools under --ask never run", "drop --ask, and use the host's own confirmations")
	}
}
