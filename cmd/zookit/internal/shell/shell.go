package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zookit/zookit/cmd/zookit/internal/connect"
	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/recipes"
)

type shell struct {
	flags          connect.Flags
	json, failFast bool
	out, log       io.Writer
	askSecret      func(prompt string) (string, error) // nil without a terminal

	client   *recipes.Client // nil until a command needs it
	closed   bool            // by the user, who must connect again
	quitting bool
	watches  *watches
	history  []string

	printing   sync.Mutex // events come from other goroutines
	hideEvents atomic.Bool
}

// result is what a command prints. One that has failed in part may have both a result and an error.
type result struct {
	text string
	json any
}

// runScript goes on after a refusal, as zkCli.sh does, but its status is that of
// the first failure and not of the last command.
func (s *shell) runScript(ctx context.Context, script io.Reader) error {
	const longestLine = 4 << 20
	lines := bufio.NewScanner(connect.Text(script))
	lines.Buffer(nil, longestLine)
	lines.Split(scanLines)
	next := func() (string, error) {
		if !lines.Scan() {
			return "", cmp.Or(lines.Err(), io.EOF)
		}
		return lines.Text(), nil
	}
	var first exit.Status
	for number := 1; !s.quitting; number++ {
		line, err := exit.UnlessEnded(ctx, next)
		switch {
		case errors.Is(err, io.EOF):
			return first.OrNil()
		case errors.Is(err, bufio.ErrTooLong):
			return fmt.Errorf("line %d is longer than 4 MiB; a node holds about 1 MiB", number)
		case err != nil:
			return err
		}
		status := s.runLine(ctx, line)
		first = cmp.Or(first, status)
		if refused := status == exit.Failed || status == exit.NotFound; status != exit.OK && (s.failFast || !refused) {
			fmt.Fprintf(s.log, "zookit: the script stopped at line %d\n", number)
			return status
		}
	}
	return first.OrNil()
}

// scanLines also ends a line at a lone carriage return, as zkCli.sh does.
func scanLines(data []byte, atEOF bool) (int, []byte, error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' && i+1 < len(data) && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (s *shell) runLine(ctx context.Context, line string) exit.Status {
	if line = strings.Trim(line, blanks); line == "" || line[0] == '#' {
		return exit.OK
	}
	s.history = append(s.history, line)
	words, err := split(line)
	if err != nil {
		return s.report(ctx, call{}, result{}, err)
	}
	return s.run(ctx, words)
}

func (s *shell) run(ctx context.Context, words []word) exit.Status {
	c, r, err := s.dispatch(ctx, words)
	return s.report(ctx, c, r, err)
}

func (s *shell) dispatch(ctx context.Context, words []word) (c call, r result, err error) {
	command, err := findCommand(words[0].text)
	if err != nil {
		return c, r, err
	}
	if c, err = command.parse(words[1:]); err == nil && !command.offline {
		err = s.ensureSession(ctx)
	}
	if err == nil {
		r, err = command.run(s, ctx, c)
	}
	return c, r, err
}

func (s *shell) report(ctx context.Context, c call, r result, err error) exit.Status {
	s.printing.Lock()
	defer s.printing.Unlock()
	status, complaint := explain(exit.Interrupted(ctx, err), c.path())
	var lost error
	switch {
	case !s.json && !c.json:
		if r.text != "" {
			_, lost = io.WriteString(s.out, r.text)
		}
	case r.json == nil && err != nil:
		lost = display.JSON(s.out, map[string]string{"error": complaint})
	default:
		lost = display.JSON(s.out, cmp.Or[any](r.json, struct{}{}))
	}
	if err == nil && lost != nil {
		status, complaint = exit.Failed, lost.Error()
	}
	if status != exit.OK {
		fmt.Fprintln(s.log, complaint)
	}
	return status
}

// announce prints a watch's event. Those of the connection, which have no path, go to the log.
func (s *shell) announce(state string, event recipes.Event) {
	s.printing.Lock()
	defer s.printing.Unlock()
	const format = "\nWATCHER::\n\nWatchedEvent state:%s type:%s path:%s\n"
	switch {
	case s.hideEvents.Load():
	case event.Path == "":
		fmt.Fprintf(s.log, format, state, "None", "null")
	case s.json:
		_ = display.JSON(s.out, map[string]string{"event": string(event.Type), "path": event.Path}) // the next command will tell
	default:
		fmt.Fprintf(s.out, format, state, event.Type, event.Path)
	}
}
