package bridge

import (
	"context"
	"os"

	"golang.org/x/sys/windows"
)

// takeStdout returns the real stdout and gives the rest of the process stderr in its place.
func takeStdout() (*os.File, error) {
	protocol := os.Stdout
	os.Stdout = os.Stderr
	return protocol, windows.SetStdHandle(windows.STD_OUTPUT_HANDLE, windows.Stderr)
}

// awaitHostDeath returns when our parent is gone.
func awaitHostDeath(ctx context.Context, _ *os.File) {
	if parent, err := os.FindProcess(os.Getppid()); err == nil {
		if _, err := parent.Wait(); err == nil {
			return
		}
	}
	<-ctx.Done()
}
