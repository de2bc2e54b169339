package recipes

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
)

// Option adjusts a [Client].
type Option struct{ apply func(*core.Config) error }

func defaultConfig() core.Config {
	return core.Config{
		Config: session.Config{
			Timeout:        15 * time.Second,
			MaxRequestSize: 1<<20 - 1,
			Logger:         slog.Default(),
			LookupHost:     net.DefaultResolver.LookupHost,
		},
		RetryPolicy: core.DefaultRetryPolicy,
		Tracers:     otel.GetTracerProvider(),
		Meters:      otel.GetMeterProvider(),
	}
}

// option applies set, or refuses the connection with the complaint unless valid.
func option(valid bool, complaint string, set func(*core.Config)) Option {
	return Option{func(cfg *core.Config) error {
		if !valid {
			return fmt.Errorf("%w: %s", ErrBadArguments, complaint)
		}
		set(cfg)
		return nil
	}}
}

// WithSessionTimeout asks for a session timeout; the default is 15 seconds. It
// is how long a dead holder blocks others, and a lease is sure to outlast an
// outage of about a third of it. The server may grant another: see [State].
func WithSessionTimeout(d time.Duration) Option {
	return option(d >= 10*time.Millisecond && d.Milliseconds() <= math.MaxInt32,
		fmt.Sprintf("the session timeout must be from 10ms to 24 days, not %v", d),
		func(cfg *core.Config) { cfg.Timeout = d })
}

// WithLeaseMargin widens the time that work has to stop in: after a network
// fault, a lease ends at least this long before anyone else can be granted it.
// The margin is at least a tenth of the session timeout and at most a third.
// What it gains is taken from the outage that a lease can outlast.
func WithLeaseMargin(d time.Duration) Option {
	return option(d >= 0, "the lease margin is negative", func(cfg *core.Config) { cfg.LeaseMargin = d })
}

// WithDigestAuth logs in with the digest scheme. New nodes then default to
// [CreatorACL]. The password crosses the network in the clear without [WithTLS].
func WithDigestAuth(user, password string) Option {
	return option(user != "" && !strings.Contains(user, ":"), "a digest user needs a name without a colon",
		func(cfg *core.Config) {
			cfg.Credentials = append(cfg.Credentials, session.Credential{Scheme: "digest", Secret: user + ":" + password})
		})
}

// WithDefaultACL sets the access list of new nodes, those of recipes included.
// The default is [CreatorACL] once the client has a digest credential, and
// otherwise [WorldACL], each with [PermAll].
func WithDefaultACL(acl ...ACL) Option {
	return option(len(acl) > 0, "the default ACL is empty", func(cfg *core.Config) { cfg.ACL = wireACL(acl) })
}

// WithTLS connects over TLS. Unless config names a server, each is verified
// under the name that it has in the list of servers.
func WithTLS(config *tls.Config) Option {
	return option(config != nil, "the TLS configuration is nil", func(cfg *core.Config) { cfg.TLS = config.Clone() })
}

// WithRetryPolicy sets the pauses between the attempts of a call that cannot
// reach a server, and when it gives up with [ErrDisconnected]. A pause ends
// early on reconnection. By default a call tries until its context ends.
// Clean-up and watching in the background never give up.
func WithRetryPolicy(newPolicy func() backoff.BackOff) Option {
	return option(newPolicy != nil, "the retry policy is nil", func(cfg *core.Config) { cfg.RetryPolicy = newPolicy })
}

// WithMaxRequestSize sets the size over which a request is refused with
// [ErrTooLarge]. It must not exceed the servers' jute.maxbuffer, whose default,
// one byte under 1 MiB, is the default here too.
func WithMaxRequestSize(bytes int) Option {
	return option(bytes >= 1<<10 && bytes <= 1<<30, "the request size limit must be from 1 KiB to 1 GiB",
		func(cfg *core.Config) { cfg.MaxRequestSize = bytes })
}

// WithLogger replaces [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return option(logger != nil, "the logger is nil", func(cfg *core.Config) { cfg.Logger = logger })
}

// WithTracerProvider replaces OpenTelemetry's global tracer provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return option(provider != nil, "the tracer provider is nil", func(cfg *core.Config) { cfg.Tracers = provider })
}

// WithMeterProvider replaces OpenTelemetry's global meter provider.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return option(provider != nil, "the meter provider is nil", func(cfg *core.Config) { cfg.Meters = provider })
}
