package mount

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// StorePath names the user's stored servers: a file in the form that hosts use.
func StorePath() (string, error) {
	folder, err := userdir.Config()
	return filepath.Join(folder, "servers.json"), err
}

// Stored returns the stored servers.
func Stored() ([]Entry, error) {
	path, err := StorePath()
	if err != nil {
		return nil, err
	}
	entries, err := ReadConfig(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// Store adds servers, all or none, and returns the names of those that it replaced with something else.
func Store(ctx context.Context, entries []Entry) (replaced []string, err error) {
	err = editStore(ctx, func(text []byte, servers jsonrpc.Object, path []string) ([]byte, error) {
		for _, entry := range entries {
			edited, err := store.SetMember(text, append(slices.Clip(path), entry.Name), jsonrpc.MustMarshal(entry))
			if err != nil {
				return nil, err
			}
			if servers.Get(entry.Name) != nil && !slices.Equal(edited, text) {
				replaced = append(replaced, entry.Name)
			}
			text = edited
		}
		_, err := ParseConfig(text, "")
		return text, err
	})
	return replaced, err
}

// Unstore removes servers, all or none.
func Unstore(ctx context.Context, names []string) error {
	return editStore(ctx, func(text []byte, servers jsonrpc.Object, path []string) (_ []byte, err error) {
		for _, name := range names {
			if servers.Get(name) == nil {
				return nil, fmt.Errorf("no server is named %q", name)
			}
			if text, err = store.RemoveMember(text, append(slices.Clip(path), name)); err != nil {
				return nil, err
			}
		}
		return text, nil
	})
}

func editStore(ctx context.Context, change func(text []byte, servers jsonrpc.Object, path []string) ([]byte, error)) error {
	file, err := StorePath()
	if err != nil {
		return err
	}
	return store.Locked(ctx, file, func() error {
		_, err := store.Edit(file, file+store.BackupSuffix, func(text []byte) ([]byte, error) {
			document, err := parseDocument(text)
			if err != nil {
				return nil, err
			}
			servers, path, err := findServers(document)
			if err != nil {
				return nil, err
			}
			return change(text, servers, path)
		})
		return err
	})
}
