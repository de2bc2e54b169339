package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/peterh/liner"

	"github.com/zookit/zookit/cmd/zookit/internal/connect"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/recipes"
)

// interact runs the shell on a terminal, where Ctrl-C ends only the line or the command.
func (s *shell) interact(ctx context.Context) error {
	fmt.Fprintln(s.out, "Connecting to", s.flags.Servers)
	if status := s.run(ctx, []word{{text: "connect"}}); status != exit.OK {
		return status
	}
	fmt.Fprintln(s.out, "Welcome to ZooKeeper! Type help for the commands; Tab completes them, and paths.")

	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // so that it never leaves the terminal raw

	editor := liner.NewLiner()
	defer editor.Close()
	editor.SetCtrlCAborts(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	editor.SetWordCompleter(func(line string, cursor int) (string, []string, string) {
		before, after := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
		head, completions := s.complete(ctx, before)
		return head, completions, after
	})
	s.askSecret = editor.PasswordPrompt
	defer s.keepHistory(editor)()

	for !s.quitting {
		prompt := s.prompt()
		line, err := exit.UnlessEnded(ctx, func() (string, error) { return editor.Prompt(prompt) })
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			continue
		case errors.Is(err, io.EOF) || ctx.Err() != nil:
			fmt.Fprintln(s.out)
			return nil
		case err != nil:
			return err
		}
		if line != "" && line[0] != ' ' && !secret.MatchString(line) {
			editor.AppendHistory(line)
		}
		interruptible, release := signal.NotifyContext(ctx, os.Interrupt)
		_ = s.runLine(interruptible, line) // it has told the user
		release()
	}
	return nil
}

func (s *shell) prompt() string {
	state := "CLOSED"
	if s.client != nil {
		if state = "CONNECTING"; s.client.State().Status == recipes.Connected {
			state = "CONNECTED"
		}
	}
	return fmt.Sprintf("[zk: %s(%s) %d] ", s.flags.Servers, state, len(s.history))
}

// complete returns what stays of typed, and the words that may follow that.
func (s *shell) complete(ctx context.Context, typed string) (head string, completions []string) {
	start := strings.LastIndexAny(typed, blanks) + 1
	if _, unclosed := split(typed); unclosed != nil {
		start = strings.LastIndexAny(typed, `"'`)
	}
	head, last := typed[:start], strings.TrimLeft(typed[start:], `"'`)
	if strings.TrimSpace(head) == "" {
		for _, name := range commandNames(last) {
			completions = append(completions, name+" ")
		}
		return head, completions
	}
	if s.client == nil {
		return head, nil
	}
	completions = connect.Paths(ctx, s.client, last)
	if len(completions) == 1 && completions[0] == last { // a second Tab goes down a level
		completions = connect.Paths(ctx, s.client, last+"/")
	}
	for i, path := range completions {
		switch {
		case !strings.Contains(path, " "):
		case strings.Contains(path, `"`):
			completions[i] = "'" + path + "'"
		default:
			completions[i] = `"` + path + `"`
		}
	}
	return head, completions
}

// keepHistory loads the history, and returns the function that saves it.
func (s *shell) keepHistory(editor *liner.State) (save func()) {
	file, chosen := os.LookupEnv("ZOOKIT_HISTORY")
	if home, err := os.UserHomeDir(); !chosen && err == nil {
		file = filepath.Join(home, ".zookit_history")
	}
	if file == "" {
		return func() {}
	}
	saved, _ := os.ReadFile(file) // there is none the first time
	for line := range strings.Lines(string(saved)) {
		editor.AppendHistory(strings.TrimRight(line, "\r\n"))
	}
	return func() {
		var lines bytes.Buffer
		_, _ = editor.WriteHistory(&lines) // a Buffer takes everything
		if err := os.WriteFile(file, lines.Bytes(), 0o600); err != nil {
			fmt.Fprintf(s.log, "zookit: the history is not saved: %v; set ZOOKIT_HISTORY to another file, or to nothing\n", err)
		}
	}
}
