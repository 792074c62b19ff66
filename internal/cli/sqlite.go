package cli

import "context"

type sqliteFlags struct{}

func (a *app) addSQLite(context.Context) error { return nil }
