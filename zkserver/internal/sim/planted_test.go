package sim

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var plant = flag.Bool("plant", false, "build each planted bug and require the seeded runs to find it")

// bugs are edits to the shipping code. They are laid over it for one build, so none of them ships.
var bugs = []struct{ name, file, right, wrong string }{
	{
		"a follower acknowledges before its sync", "zab/follower.go",
		"f.acked < f.journal.durable:\n\t\tf.acked = f.journal.durable", "f.acked < f.last():\n\t\tf.acked = f.last()",
	},
	{
		"a follower acknowledges the new leader before storing its history", "zab/follower.go",
		"case !f.journal.done(f.stored):", "case f.stage == stageEpoch && !f.journal.done(f.stored):",
	},
	{
		"a leader commits without a majority", "zab/broadcast.go",
		"l.acks[len(l.acks)-l.quorum()]", "l.acks[len(l.acks)-1]",
	},
	{
		"a follower applies proposals", "zab/broadcast.go",
		"f.commit(min(m.Commit, f.last()))", "f.commit(f.last())",
	},
	{
		"histories are compared without their epoch", "zab/election.go",
		"cmp.Compare(c.epoch, other.epoch), ", "",
	},
	{
		"a candidate ignores a follower's later history", "zab/discovery.go",
		" && f.claim.compare(l.claim()) <= 0", "",
	},
	{
		"a follower stores the epoch before the history", "zab/discovery.go",
		"f.wantSnapshot,\n\t})", "f.wantSnapshot,\n})\nf.state.Current, f.journal.dirty = f.epoch, true",
	},
	{
		"a follower keeps what the leader lacks", "zab/synchronization.go",
		"f.history.truncate(o.start)", "",
	},
	{
		"the log is not synced", "store/log.go",
		"writeAndSync(l.file, *e, l.offset); err != nil", "func() error { _, err := l.file.WriteAt(*e, l.offset); return err }(); err != nil",
	},
	{
		"a received snapshot's directory is not synced", "store/store.go",
		"s.fs.SyncDir(s.snapshotDir)", "error(nil)",
	},
	{
		"a snapshot sees later changes", "tree/image.go",
		"t.frozen = t.zxid", "",
	},
	{
		"a refused multi stays pending", "tree/plan.go",
		"p.rollBack()", "",
	},
	{
		"a write does not renew its session", "replica/primary.go",
		"if genuine {", "if genuine && false {",
	},
}

var finding = regexp.MustCompile(`seed \d+ failed .*`)

func TestPlantedBugsAreFound(t *testing.T) {
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			path, pathErr := filepath.Abs(filepath.Join("..", bug.file))
			source, readErr := os.ReadFile(path)
			if err := errors.Join(pathErr, readErr); err != nil {
				t.Fatal(err)
			}
			if n := strings.Count(string(source), bug.right); n != 1 {
				t.Fatalf("the code to replace stands %d times in %s", n, bug.file)
			}
			if !*plant {
				return
			}
			overlay := writeOverlay(t, path, strings.Replace(string(source), bug.right, bug.wrong, 1))
			output, _ := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-timeout", "5m", ".", "-run", "Chaos", "-seeds", "20000").CombinedOutput()
			if !finding.Match(output) {
				t.Fatalf("not found:\n%s", output)
			}
			t.Logf("%s", finding.Find(output))
		})
	}
}

func writeOverlay(t *testing.T, path, source string) (overlay string) {
	dir := t.TempDir()
	planted, overlay := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
	content, err := json.Marshal(map[string]map[string]string{"Replace": {path: planted}})
	if err := errors.Join(err, os.WriteFile(planted, []byte(source), 0o600), os.WriteFile(overlay, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	return overlay
}
