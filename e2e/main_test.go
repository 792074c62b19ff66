// Package e2e tests the real binary, as hosts and people use it.
package e2e

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type args = testkit.Args
