package servercmd

import (
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
)

func TestLagIsCountedFromTheLatestLeader(t *testing.T) {
	lags := func(reports ...report) (lags []any) {
		countLag(reports)
		for _, r := range reports {
			if lags = append(lags, nil); r.Lag != nil {
				lags[len(lags)-1] = int(*r.Lag)
			}
		}
		return lags
	}
	at := func(mode string, zxid int64) report { return report{Mode: mode, Zxid: zxid} }
	Equal(t, lags(at("leader", 1<<32|50), at("leader", 2<<32|9), at("follower", 2<<32|2), at("observer", 2<<32|10), at("", 0)),
		[]any{nil, 0, 7, 0, nil})
	Equal(t, lags(at("leader", 3<<32), at("follower", 2<<32|9)), []any{0, 0})
	Equal(t, lags(at("follower", 1<<32|1), at("standalone", 4)), []any{nil, nil})
}

func TestServersAreListedAsInAConnectString(t *testing.T) {
	Equal(t, splitServers(" a, b:7,[::1],/app"), []string{"a:2181", "b:7", "[::1]:2181"})
}
