package cli

import "context"

type shellFlags struct{}

func (a *app) addShell(context.Context) error { return nil }
