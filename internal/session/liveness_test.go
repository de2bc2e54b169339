package session

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The model is the worst that a follower may do: it tells the leader of a
// request only half a tick, at most T/4, after answering it.
func TestLivenessNeverClaimsMoreThanTheLeaderKnows(t *testing.T) {
	const timeout = 16 * time.Second
	rapid.Check(t, func(t *rapid.T) {
		pause := rapid.Map(rapid.Int64Range(0, int64(timeout/3)), func(n int64) time.Duration { return time.Duration(n) })
		now := time.Unix(1e9, 0)
		var l liveness
		l.connected(now, timeout)
		leaderKnows := now
		var unreported []sample
		for range rapid.IntRange(1, 50).Draw(t, "requests") {
			now = now.Add(pause.Draw(t, "idle"))
			if rapid.IntRange(0, 9).Draw(t, "reconnect") == 0 { // the old server may never report
				l.connected(now, timeout)
				leaderKnows, unreported = now, nil
			}
			r, commits := request{sent: now, vouches: l.provable(now)}, rapid.Bool().Draw(t, "commits")
			for commits && len(unreported) > 0 && !unreported[0].ripe.After(r.sent) {
				leaderKnows, unreported = unreported[0].sent, unreported[1:]
			}
			now = now.Add(pause.Draw(t, "latency"))
			l.answered(r, commits, now)
			unreported = append(unreported, sample{r.sent, now.Add(timeout / 4)})

			if claimed := l.lastHeard(); claimed.After(leaderKnows) {
				t.Fatalf("claims %v more than the leader knows", claimed.Sub(leaderKnows))
			} else if commits && leaderKnows.Sub(claimed) > timeout/32 {
				t.Fatalf("gives away %v", leaderKnows.Sub(claimed))
			}
		}
	})
}

func TestTimeLeftHeedsBothClocks(t *testing.T) {
	now := time.Now()
	deadline, wall := now.Add(time.Minute), now.Round(0)
	if left := timeLeft(deadline, now, wall.Add(time.Hour)); left > 0 {
		t.Errorf("%v left after a suspend", left)
	}
	if left := timeLeft(deadline, now.Add(time.Hour), wall); left > 0 {
		t.Errorf("%v left after the wall clock was set back", left)
	}
}

func TestRefusedTransactionProvesNothing(t *testing.T) {
	reply := make([]byte, replyPeekSize)
	if !committed(opMulti, reply) || committed(opSetWatches, reply) {
		t.Error("only a write can prove the session")
	}
	if copy(reply[replyBodyAt:], "\xff\xff\xff\xff"); committed(opMulti, reply) {
		t.Error("a transaction whose first result is an error counts as committed")
	}
}
