package connect

import (
	"testing"

	"github.com/spf13/pflag"

	. "github.com/zookit/zookit/internal/testenv"
)

func TestTheFlagComesBeforeTheVariableAndThatBeforeTheDefault(t *testing.T) {
	servers := func(variable string, args ...string) string {
		t.Setenv("ZOOKIT_SERVER", variable)
		var f Flags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		f.AddTo(flags)
		Must(t, flags.Parse(args))
		return f.Servers
	}
	Equal(t, []string{servers(""), servers("a"), servers("a", "--server", "b")}, []string{"localhost:2181", "a", "b"})
}
