package servercmd

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
)

func TestWithoutAFileItServesLoopbackFromADirectory(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	s, err := loadSetup("", "")
	Must(t, err)
	Equal(t, []string{s.file, s.Addr, s.DataDir}, []string{"", "127.0.0.1:2181", filepath.Join(dir, "zookit-data")})
}

func TestWhichFileIsMeant(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	for _, file := range []string{"conf/zoo.cfg", "zoo.cfg", "conf/a.cfg", "etc/zoo.cfg", "etc/b.cfg"} {
		Must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		Must(t, os.WriteFile(file, nil, 0o600))
	}
	for _, c := range []struct{ dir, name, want string }{
		{"", "", "conf/zoo.cfg"}, {"", "zoo.cfg", "zoo.cfg"}, {"", "a.cfg", "conf/a.cfg"},
		{"etc", "", "etc/zoo.cfg"}, {"etc", "b.cfg", "etc/b.cfg"}, {"etc", "conf/a.cfg", "conf/a.cfg"},
	} {
		got, err := findConfig(c.dir, c.name)
		Must(t, err)
		Equal(t, got, filepath.Join(root, c.want))
	}
	for _, missing := range [][2]string{{"nowhere", ""}, {"", "b.cfg"}, {"etc", "a.cfg"}} {
		if got, err := findConfig(missing[0], missing[1]); err == nil {
			t.Errorf("%q fell back to %q", missing, got)
		}
	}
}

func TestAServerOnAllInterfacesIsAskedOnLoopback(t *testing.T) {
	for addr, want := range map[string]string{":7": "127.0.0.1:7", "0.0.0.0:7": "127.0.0.1:7", "[::]:7": "127.0.0.1:7", "[::1]:7": "[::1]:7", "zk1:7": "zk1:7"} {
		var s setup
		s.Addr = addr
		Equal(t, s.localAddr(), want)
	}
}
