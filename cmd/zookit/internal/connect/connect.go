package connect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/recipes"
)

// Flags say how to reach an ensemble. No flag holds a secret, since anyone on
// the machine can read a command line.
type Flags struct {
	Servers        string
	SessionTimeout time.Duration
	// Mute, if set, picks out warnings of the SDK that are not to be shown.
	Mute func(message string) bool

	connectTimeout time.Duration
	authFile       string
	tls            TLS
}

// AddTo declares the flags.
func (f *Flags) AddTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.Servers, "server", cmp.Or(os.Getenv("ZOOKIT_SERVER"), "localhost:2181"), "the servers, as a `list` such as a:2181,b:2181/chroot ($ZOOKIT_SERVER)")
	flags.DurationVar(&f.connectTimeout, "connect-timeout", 10*time.Second, "how long to try to reach a server")
	flags.DurationVar(&f.SessionTimeout, "session-timeout", 15*time.Second, "how long the session outlives a lost connection")
	flags.StringVar(&f.authFile, "auth-file", os.Getenv("ZOOKIT_AUTH_FILE"), "a `file` that holds user:password ($ZOOKIT_AUTH_FILE, or the text in $ZOOKIT_AUTH)")
	f.tls.AddTo(flags)
}

// Impatient is the option of a command that should end, rather than sit out an outage.
func (f *Flags) Impatient() recipes.Option {
	return recipes.WithRetryPolicy(func() backoff.BackOff {
		return backoff.NewExponentialBackOff(backoff.WithMaxInterval(f.connectTimeout/10), backoff.WithInitialInterval(f.connectTimeout/100),
			backoff.WithMaxElapsedTime(f.connectTimeout))
	})
}

// Dial returns a client that writes its warnings to log.
func (f *Flags) Dial(ctx context.Context, log io.Writer, opts ...recipes.Option) (*recipes.Client, error) {
	if f.connectTimeout <= 0 {
		return nil, exit.Usage.Errorf("--connect-timeout must be above zero")
	}
	security, err := f.security()
	if err != nil {
		return nil, err
	}
	// One dead server among several is not worth a line; if all are, the error says why.
	var connected atomic.Bool
	logger := slog.New(mutable{slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}), func(message string) bool {
		return !connected.Load() || (f.Mute != nil && f.Mute(message))
	}})
	opts = append(append(security, opts...), recipes.WithSessionTimeout(f.SessionTimeout), recipes.WithLogger(logger))

	bounded, cancel := context.WithTimeout(ctx, f.connectTimeout)
	defer cancel()
	client, err := recipes.Connect(bounded, f.Servers, opts...)
	if errors.Is(err, context.DeadlineExceeded) {
		_, lastAttempt, _ := strings.Cut(err.Error(), context.DeadlineExceeded.Error())
		return nil, fmt.Errorf("%w: %s gave no session in %v%s", recipes.ErrDisconnected, f.Servers, f.connectTimeout, lastAttempt)
	}
	connected.Store(true)
	return client, err
}

func (f *Flags) security() (opts []recipes.Option, err error) {
	if config, err := f.tls.Config(); err != nil {
		return nil, err
	} else if config != nil {
		opts = append(opts, recipes.WithTLS(config))
	}
	source, secret := "ZOOKIT_AUTH", os.Getenv("ZOOKIT_AUTH")
	if f.authFile != "" {
		raw, err := os.ReadFile(f.authFile)
		if err == nil {
			raw, err = io.ReadAll(Text(bytes.NewReader(raw)))
		}
		if err != nil {
			return nil, fmt.Errorf("--auth-file: %w", err)
		}
		source, secret = f.authFile, strings.TrimSpace(string(raw))
	} else if secret == "" {
		return opts, nil
	}
	user, password, whole := strings.Cut(secret, ":")
	if !whole || strings.ContainsAny(secret, "\r\n") {
		return nil, exit.Usage.Errorf("%s must hold one line, user:password", source)
	}
	return append(opts, recipes.WithDigestAuth(user, password)), nil
}

// Text reads what an editor has saved, with or without a byte-order mark.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

type mutable struct {
	slog.Handler
	muted func(message string) bool
}

func (m mutable) Handle(ctx context.Context, r slog.Record) error {
	if m.muted(r.Message) {
		return nil
	}
	return m.Handler.Handle(ctx, r)
}
