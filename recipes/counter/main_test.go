package counter_test

import (
	"testing"

	"github.com/zookit/zookit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
