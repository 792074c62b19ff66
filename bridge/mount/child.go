package mount

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	// busyWait is how long a caller itself waits for a child to take its message.
	busyWait = 100 * time.Millisecond
	// exitWait is how long a child has to exit by itself once its input is closed.
	exitWait = time.Second
	// lastLines is how much of a child's stderr explains its end.
	lastLines = 5

	// depthVariable stops a wrapper script from mounting mcpbridge in itself without end.
	depthVariable = "MCPBRIDGE_MOUNT_DEPTH"
	maxDepth      = 2
)

// inherited is what a child needs to find its way about, none of it secret.
var inherited = []string{
	"HOME", "LOGNAME", "USER", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	"APPDATA", "LOCALAPPDATA", "HOMEDRIVE", "HOMEPATH", "USERNAME", "USERPROFILE", "TEMP", "TMP", "PATHEXT", "COMSPEC",
	"SYSTEMDRIVE", "SYSTEMROOT", "PROGRAMFILES", "PROCESSOR_ARCHITECTURE",
}

// child is the transport to a server that we started.
type child struct {
	client  *client
	process *sandbox.Process
	input   *os.File
	// writing is held while a message is on its way, which to a busy child can be long.
	writing  chan struct{}
	patience time.Duration
	exited   chan struct{}

	mu        sync.Mutex
	lastWords []string
}

func startChild(entry Entry, c *client) error {
	command, err := childCommand(entry)
	if err != nil {
		return err
	}
	var readers, writers [3]*os.File
	for i := range readers {
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			closeAll(append(readers[:i], writers[:i]...)...)
			return err
		}
	}
	command.Stdin, command.Stdout, command.Stderr = readers[0], writers[1], writers[2]
	process, err := sandbox.StartProcess(command)
	closeAll(readers[0], writers[1], writers[2])
	if err != nil {
		closeAll(writers[0], readers[1], readers[2])
		return err
	}
	t := &child{
		client: c, process: process, input: writers[0], writing: make(chan struct{}, 1),
		patience: max(entry.timeout(), startWait), exited: make(chan struct{}),
	}
	c.transport = t
	go t.supervise(c, readers[1], readers[2])
	return nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func childCommand(entry Entry) (*exec.Cmd, error) {
	depth, _ := strconv.Atoi(os.Getenv(depthVariable))
	if depth >= maxDepth {
		return nil, errors.New("mcpbridge is mounted in itself")
	}
	searchPath, own := entry.Env["PATH"]
	if !own {
		searchPath = sandbox.UserPath()
	}
	command := &exec.Cmd{Path: entry.Command, Args: append([]string{entry.Command}, entry.Args...), Dir: entry.Cwd}
	command.Env = []string{"PATH=" + searchPath, depthVariable + "=" + strconv.Itoa(depth+1)}
	for _, name := range inherited {
		value, set := os.LookupEnv(name)
		if hasPassword := strings.HasSuffix(strings.ToUpper(name), "_PROXY") && strings.Contains(value, "@"); set && !hasPassword {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	for name, value := range entry.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Env = command.Environ() // drops overridden variables

	folders := slices.DeleteFunc(filepath.SplitList(searchPath), func(folder string) bool { return !filepath.IsAbs(folder) })
	if filepath.IsAbs(entry.Command) {
		folders = []string{""}
	} else if strings.ContainsAny(entry.Command, `/\`) {
		folders = []string{entry.Cwd}
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, entry.Command)); err == nil {
			command.Path = path
			return command, nil
		}
	}
	return nil, fmt.Errorf(`the program %q was not found; install it, or give its full path as "command" and its arguments as "args"`, entry.Command)
}

// supervise reads from the child until it ends, and then ends the client with the reason.
func (t *child) supervise(c *client, stdout, stderr *os.File) {
	defer closeAll(stdout, stderr, t.input)
	var reading sync.WaitGroup
	reading.Go(func() { t.readLog(c.name, stderr) })
	reading.Go(func() {
		readMessages(c, stdout)
		t.close()
	})
	code, _ := t.process.Wait()
	close(t.exited)
	t.process.Kill() // whatever it left behind, which would hold the pipes open
	reading.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	c.end(errors.New(strings.Join(append([]string{fmt.Sprintf("it exited with code %d", code)}, t.lastWords...), "\n")))
}

func readMessages(c *client, stdout io.Reader) {
	lines := jsonrpc.NewLineReader(stdout)
	for {
		line, err := lines.Next()
		if tooLong, ok := errors.AsType[*jsonrpc.TooLongError](err); ok {
			c.breakFlight(tooLong.ID, tooLong)
			continue
		}
		if err != nil {
			return
		}
		c.receiveData(line, nil)
	}
}

func (t *child) readLog(server string, stderr io.Reader) {
	lines := bufio.NewReaderSize(stderr, 16<<10)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if text := redact.Known(strings.TrimSpace(string(line))); text != "" {
			slog.Debug("mounted server", "server", server, "stderr", text)
			t.mu.Lock()
			t.lastWords = append(t.lastWords[max(len(t.lastWords)-lastLines+1, 0):], bridge.Abbreviate(text, 300))
			t.mu.Unlock()
		}
	}
}

func (t *child) send(ctx context.Context, message *jsonrpc.Message, _ map[string]string) error {
	select {
	case t.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	rest, err := t.write(append(message.Append(nil), '\n'), busyWait)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		go func() { // half a message cannot be taken back, but its caller may leave
			if _, err := t.write(rest, t.patience); errors.Is(err, os.ErrDeadlineExceeded) {
				t.client.end(fmt.Errorf("it was stopped, as it read no input for %s", t.patience))
			}
			<-t.writing
		}()
		return nil
	}
	if <-t.writing; err != nil {
		t.process.Kill()
		<-t.client.life.Done()
		return notRun{context.Cause(t.client.life)}
	}
	return nil
}

func (t *child) write(data []byte, wait time.Duration) (rest []byte, err error) {
	_ = t.input.SetWriteDeadline(time.Now().Add(wait)) // Windows pipes have none
	written, err := t.input.Write(data)
	return data[written:], err
}

func (t *child) close() {
	_ = t.input.Close()
	select {
	case <-t.exited:
	case <-time.After(exitWait):
	}
	t.process.Kill()
}
