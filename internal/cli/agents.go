package cli

import "context"

type agentFlags struct{}

func (a *app) addAgents(context.Context) error { return nil }
