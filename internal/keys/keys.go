// Package keys stores variables for hosts that strip the environment.
package keys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// Path names the file: one JSON object of names and values.
func Path() (string, error) {
	folder, err := userdir.Config()
	return filepath.Join(folder, "env.json"), err
}

// Stored returns every stored variable.
func Stored() (map[string]string, error) {
	path, err := Path()
	if err != nil {
		return nil, err
	}
	var stored map[string]string
	if err := store.ReadJSON(path, &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if stored == nil {
		stored = map[string]string{}
	}
	return stored, nil
}

// Change rewrites the store under its lock. A store that does not parse is left alone.
func Change(ctx context.Context, change func(stored map[string]string) error) error {
	path, err := Path()
	if err != nil {
		return err
	}
	return store.Locked(ctx, path, func() error {
		stored, err := Stored()
		if err != nil {
			return fmt.Errorf("%w; mend or delete the file", err)
		}
		if err := change(stored); err != nil {
			return err
		}
		return store.WriteJSON(path, stored)
	})
}

// Getenv returns a function like os.Getenv that falls back to the store,
// which it reads once, when first needed.
func Getenv() func(name string) string {
	load := sync.OnceValue(func() map[string]string {
		if _, err := Path(); err != nil {
			return nil // with no home folder there is no store to miss
		}
		stored, err := Stored()
		if err != nil {
			slog.Warn("stored keys are unreadable", "error", err)
		}
		for name, value := range stored {
			redact.AddNamed(name, value)
		}
		return stored
	})
	return func(name string) string {
		if value := os.Getenv(name); value != "" {
			return value
		}
		return load()[name]
	}
}
