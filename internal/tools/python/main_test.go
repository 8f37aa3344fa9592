package python

import (
	"testing"

	"gateway/test/reexec"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	m.Run()
}
