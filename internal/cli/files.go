package cli

import "context"

type fileFlags struct{}

func (a *app) addFiles(context.Context) error { return nil }
