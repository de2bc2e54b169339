package core

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

const scope = "github.com/zookit/zookit"

type telemetry struct {
	tracer                            trace.Tracer
	wait, hold                        metric.Float64Histogram
	retries, sessionsLost, leasesLost metric.Int64Counter
	status                            metric.Int64UpDownCounter
}

func newTelemetry(tracers trace.TracerProvider, meters metric.MeterProvider) (*telemetry, error) {
	meter := meters.Meter(scope)
	var errs []error
	counter := func(name, unit, description string) metric.Int64Counter {
		c, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return c
	}
	seconds := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description),
			metric.WithExplicitBucketBoundaries(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 3600))
		errs = append(errs, err)
		return h
	}
	status, err := meter.Int64UpDownCounter("zookit.session.state",
		metric.WithUnit("{client}"), metric.WithDescription("Open clients, by the state of their session."))
	t := &telemetry{
		tracer:       tracers.Tracer(scope),
		wait:         seconds("zookit.wait.duration", "Time from asking for a lease or an item to getting it or giving up."),
		hold:         seconds("zookit.hold.duration", "Time for which a lease was held."),
		retries:      counter("zookit.retries", "{retry}", "Attempts repeated for want of a connection."),
		sessionsLost: counter("zookit.sessions.lost", "{session}", "Sessions that expired or were given up."),
		leasesLost:   counter("zookit.leases.lost", "{lease}", "Leases that ended without a release."),
		status:       status,
	}
	return t, errors.Join(append(errs, err)...)
}

func (t *telemetry) countStatus(status Status, n int64) {
	if status != Closed {
		t.status.Add(context.Background(), n, metric.WithAttributes(attribute.String("zookit.state", string(status))))
	}
}

func (t *telemetry) held(ctx context.Context, recipe string, d time.Duration) {
	if t.hold.Enabled(ctx) {
		t.hold.Record(ctx, d.Seconds(), metric.WithAttributes(recipeName(recipe)))
	}
}

func (t *telemetry) leaseLost(ctx context.Context, recipe string) {
	t.leasesLost.Add(ctx, 1, metric.WithAttributes(recipeName(recipe)))
}

// Waited records a wait for a lease that began at start and ended with err.
func (c *Client) Waited(ctx context.Context, recipe string, start time.Time, err error) {
	if wait := c.telemetry.wait; wait.Enabled(ctx) {
		wait.Record(ctx, time.Since(start).Seconds(),
			metric.WithAttributes(recipeName(recipe), attribute.Bool("zookit.granted", err == nil)))
	}
}

func recipeName(recipe string) attribute.KeyValue { return attribute.String("zookit.recipe", recipe) }

// Call is a public call in progress.
type Call struct {
	name, path string
	span       trace.Span
}

// Begin opens the span of a public call.
func (c *Client) Begin(ctx context.Context, name, path string) (context.Context, Call) {
	ctx, span := c.telemetry.tracer.Start(ctx, "zookit."+name, trace.WithSpanKind(trace.SpanKindClient))
	if span.IsRecording() {
		span.SetAttributes(attribute.String("zookit.path", path))
	}
	return ctx, Call{name, path, span}
}

// End closes the span, and makes *err name the call and its path.
func (call Call) End(err *error) {
	call.Finish(*err)
	*err = call.Wrap(*err)
}

// Wrap makes err name the call and its path.
func (call Call) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("zookit: %s %.200q: %w", call.name, call.path, err)
}

// Finish closes the span. Its status holds only the kind of error, because the
// text of one may quote the user's data.
func (call Call) Finish(err error) {
	if err != nil && call.span.IsRecording() {
		kind := errorType(err)
		call.span.SetAttributes(kind)
		call.span.SetStatus(codes.Error, kind.Value.AsString())
	}
	call.span.End()
}

// errorTypes is in order of precedence, as one error may match several.
var errorTypes = []struct {
	err  error
	name string
}{
	{session.ErrOutcomeUnknown, "outcome_unknown"},
	{session.ErrClosed, "closed"},
	{ErrLeaseLost, "lease_lost"},
	{ErrHeld, "held"},
	{context.Canceled, "canceled"},
	{context.DeadlineExceeded, "deadline_exceeded"},
	{session.ErrDisconnected, "disconnected"},
	{session.ErrNoNode, "no_node"},
	{session.ErrNodeExists, "node_exists"},
	{session.ErrBadVersion, "bad_version"},
	{session.ErrNotEmpty, "not_empty"},
	{session.ErrNoAuth, "no_auth"},
	{session.ErrTooLarge, "too_large"},
	{zpath.ErrInvalid, "invalid_path"},
}

func errorType(err error) attribute.KeyValue {
	for _, known := range errorTypes {
		if errors.Is(err, known.err) {
			return attribute.String("error.type", known.name)
		}
	}
	return attribute.String("error.type", "_OTHER")
}
