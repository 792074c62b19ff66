package bridge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// ServeStdio serves the host that started this process, until its input ends,
// it dies, a signal asks us to stop, or ctx ends. From then on whatever else
// prints to stdout reaches stderr, where it cannot break the protocol.
func (s *Server) ServeStdio(ctx context.Context) error {
	protocol, err := takeStdout()
	if err != nil {
		return fmt.Errorf("reserving stdout: %w", err)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	go func() {
		awaitHostDeath(ctx, protocol)
		stop()
	}()
	if err := s.Serve(ctx, os.Stdin, protocol); !errors.Is(err, errHostGone) {
		return err
	}
	return nil
}
