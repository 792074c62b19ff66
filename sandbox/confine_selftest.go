package sandbox

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// selfTestScript prints what it could do. It uses only the shell's built-ins.
const selfTestScript = `
true >writable/new && echo wrote
true >readable/new && echo wrote-readable
true <readable/file && echo read
true <readable/secret && echo read-secret
true <outside && echo read-outside
`

// strongestWorking returns the first enforcer that passes its self-test.
func strongestWorking(candidates []enforcer) (enforcer, error) {
	faults := []string{}
	for _, candidate := range candidates {
		err := selfTest(candidate)
		if err == nil {
			return candidate, nil
		}
		candidate.close()
		slog.Debug("a sandbox does not work here", "sandbox", candidate.level().Name, "error", err)
		faults = append(faults, candidate.level().Name+": "+err.Error())
	}
	if len(faults) == 0 {
		return nil, errors.New("it has no sandbox that mcpbridge can use")
	}
	return nil, errors.New(strings.Join(faults, "; "))
}

// selfTest proves, on files of its own, that an enforcer runs a command and refuses what it should.
func selfTest(candidate enforcer) error {
	folder, err := os.MkdirTemp("", "mcpbridge-selftest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	folder = realPath(folder)
	at := func(name string) string { return filepath.Join(folder, name) }
	if err := errors.Join(
		os.Mkdir(at("writable"), 0o700), os.Mkdir(at("readable"), 0o700), os.Mkdir(at("tmp"), 0o700),
		os.WriteFile(at("readable/file"), nil, 0o600), os.WriteFile(at("readable/secret"), nil, 0o600), os.WriteFile(at("outside"), nil, 0o600),
	); err != nil {
		return err
	}
	v := &view{
		grants: []grant{{at("writable"), true}, {at("readable"), false}},
		hidden: []finding{{path: at("readable/secret")}}, links: map[string]string{}, tmp: at("tmp"),
	}
	for _, system := range systemFolders() {
		if !holds(system, folder) {
			v.allowReading(system)
		}
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	process, err := candidate.start(&exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", selfTestScript}, Env: []string{}, Dir: folder, Stdout: input}, v)
	closeFiles(input)
	if err != nil {
		return err
	}
	defer process.Kill()
	if did, _ := io.ReadAll(output); string(did) != "wrote\nread\n" {
		return fmt.Errorf("the self-test should do just [wrote read], and did %s", strings.Fields(string(did)))
	}
	return nil
}
