package cli

import (
	"context"

	"github.com/mcpbridge/mcpbridge/builtins/files"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type fileFlags struct {
	FsRoot    []string `sep:"none" placeholder:"DIR" help:"Enable the file tools on this folder. Repeatable; relative paths start at the first."`
	ReadRoot  []string `sep:"none" placeholder:"DIR" help:"The same, read-only."`
	ReadOnly  bool     `help:"Let no built-in tool change a root or a database."`
	DenyPath  []string `sep:"none" placeholder:"GLOB" help:"Hide these paths from the file and shell tools. Repeatable."`
	AllowPath []string `sep:"none" placeholder:"GLOB" help:"Lift the default hiding or protection from these paths. Repeatable."`
	NoUndo    bool     `help:"Keep no copies of what the file tools replace."`

	// protect holds the files that other flags name and that no tool may change.
	protect []string
}

func (f *fileFlags) rootOptions() sandbox.RootOptions {
	return sandbox.RootOptions{
		Write: f.FsRoot, Read: f.ReadRoot, ReadOnly: f.ReadOnly,
		Deny: f.DenyPath, Allow: f.AllowPath, Protect: f.protect,
	}
}

func (a *app) addFiles(context.Context) error {
	f := &a.flags.Files
	if len(f.FsRoot)+len(f.ReadRoot) == 0 {
		if a.flags.names("filesystem") {
			return usageErrorf("--tools filesystem needs --fs-root DIR or --read-root DIR")
		}
		return nil
	}
	roots, err := sandbox.NewRoots(f.rootOptions())
	if err != nil {
		return usageError{err}
	}
	a.server.Add(files.Tools(roots, files.Options{NoUndo: f.NoUndo})...)
	return nil
}
