package bridge

import "context"

// AllTools returns every tool that another tool could call, unlisted ones included.
func (s *Server) AllTools(ctx context.Context) []Tool { return s.allTools(ctx) }
