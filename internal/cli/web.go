package cli

import "context"

type webFlags struct{}

func (a *app) addWeb(context.Context) error { return nil }
