package shell

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/recipes"
)

func (s *shell) ensureSession(ctx context.Context) (err error) {
	switch {
	case s.closed:
		return errNotConnected
	case s.client != nil:
		return nil
	}
	if s.client, err = s.flags.Dial(ctx, s.log, s.flags.Impatient()); err != nil {
		return sessionError{exit.Interrupted(ctx, err)}
	}
	go s.announceStates(s.client, s.client.State())
	return nil
}

// announceStates tells the user of outages, and above all that ephemeral nodes have gone.
func (s *shell) announceStates(client *recipes.Client, last recipes.State) {
	for state := range client.States(context.Background()) {
		if state.SessionID != last.SessionID {
			s.announce("Expired", recipes.Event{})
		}
		switch was, is := last.Status == recipes.Connected, state.Status == recipes.Connected; {
		case state.Status == recipes.Closed || was == is:
		case is:
			s.announce("SyncConnected", recipes.Event{})
		default:
			s.announce("Disconnected", recipes.Event{})
		}
		last = state
	}
}

func (s *shell) disconnect() {
	s.watches.drop(func(watchKey) bool { return true })
	if s.client != nil {
		_ = s.client.Close() // it fails only for work under a lease
		s.client = nil
	}
}

func (s *shell) connect(ctx context.Context, c call) (result, error) {
	s.disconnect()
	if s.closed = false; len(c.args) > 0 {
		s.flags.Servers = c.args[0]
	}
	return result{}, s.ensureSession(ctx)
}

func (s *shell) close(context.Context, call) (result, error) {
	s.disconnect()
	s.closed = true
	return result{}, nil
}

func (s *shell) quit(context.Context, call) (result, error) {
	s.quitting = true
	return result{}, nil
}

func (s *shell) help(context.Context, call) (result, error) {
	return result{helpText(), commandNames("")}, nil
}

func (s *shell) printWatches(_ context.Context, c call) (result, error) {
	switch setting := strings.Join(c.args, ""); setting {
	case "on", "off":
		s.hideEvents.Store(setting == "off")
		return result{}, nil
	case "":
		if setting = "on"; s.hideEvents.Load() {
			setting = "off"
		}
		return result{"printwatches is " + setting + "\n", setting}, nil
	}
	return result{}, errors.New("printwatches on|off")
}

// secret matches a line that may hold a password: a login, even a mistyped one,
// or an access list that names a user.
var secret = regexp.MustCompile(`(?i)addauth|\b(digest|auth|sasl)[:\s]\s*[^:\s]+:`)

func (s *shell) listHistory(context.Context, call) (result, error) {
	const shown = 11
	var lines []string
	for i := max(len(s.history)-shown, 0); i < len(s.history); i++ {
		line := s.history[i]
		if secret.MatchString(line) {
			line = strings.Fields(line)[0] + " ***"
		}
		lines = append(lines, fmt.Sprintf("%d - %s", i, line))
	}
	return listing(lines), nil
}

// redo takes the place of its own line in the history.
func (s *shell) redo(ctx context.Context, c call) (result, error) {
	i, err := strconv.Atoi(c.args[0])
	if err != nil || i < 0 || i >= len(s.history)-1 {
		return result{}, complaint("Command index out of range")
	}
	words, err := split(s.history[i])
	if err != nil {
		return result{}, err
	}
	if strings.EqualFold(words[0].text, "redo") {
		return result{}, complaint("No redoing redos")
	}
	s.history[len(s.history)-1] = s.history[i]
	c, r, err := s.dispatch(ctx, words)
	return r, refusal(err, c.path())
}
