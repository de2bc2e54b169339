package recipes_test

import (
	"context"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/zookit/zookit/config"
	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/registry"
)

func TestEachPublicCallIsOneSpan(t *testing.T) {
	Run(t, func(e *Env) {
		spans := tracetest.NewSpanRecorder()
		l := e.Linked(recipes.WithTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans))))
		c := l.Client
		l.Lose(Reply(faultproxy.Get))
		_, _, err := c.Get(e.Ctx, "/missing")
		Is(e, err, recipes.ErrNoNode)
		Must(e, lock.New(c, "/lock").Do(e.Ctx, func(ctx context.Context, _ *recipes.Lease) error { return config.Set(ctx, c, "/cfg", 1) }))
		lease, err := election.New(c, "/vote").Campaign(e.Ctx, "a")
		Must(e, err)
		Must(e, lease.Release(e.Ctx))
		_, err = registry.New(c, "/services").Register(e.Ctx, registry.Instance{Service: "s", Address: "h"})
		Must(e, err)

		ended := spans.Ended()
		var names []string
		for _, span := range ended {
			names = append(names, strings.TrimPrefix(span.Name(), "zookit."))
		}
		Equal(e, names, []string{"Connect", "Get", "config.Set", "lock.Do", "election.Campaign", "Release", "registry.Register"})
		get := ended[1]
		Equal(e, get.Attributes(), []attribute.KeyValue{attribute.String("zookit.path", "/missing"), attribute.String("error.type", "no_node")})
		Equal(e, []any{get.Status().Code, get.Events()[0].Name}, []any{codes.Error, "retry"})
		Equal(e, ended[2].Parent().SpanID(), ended[3].SpanContext().SpanID())
	})
}

// collect returns sums, and the counts of histograms, by name and attributes.
func collect(e *Env, reader metric.Reader) map[string]int64 {
	var data metricdata.ResourceMetrics
	Must(e, reader.Collect(e.Ctx, &data))
	values := map[string]int64{}
	key := func(name string, set attribute.Set) string {
		return name + "{" + set.Encoded(attribute.DefaultEncoder()) + "}"
	}
	for _, m := range data.ScopeMetrics[0].Metrics {
		switch d := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range d.DataPoints {
				values[key(m.Name, p.Attributes)] = p.Value
			}
		case metricdata.Histogram[float64]:
			for _, p := range d.DataPoints {
				values[key(m.Name, p.Attributes)] = int64(p.Count)
			}
		}
	}
	return values
}

func TestMetrics(t *testing.T) {
	Run(t, func(e *Env) {
		reader := metric.NewManualReader()
		l := e.Linked(recipes.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(reader))))
		m := lock.New(l.Client, "/lock")
		l.Lose(Reply(faultproxy.Children))
		_, err := m.Lock(e.Ctx)
		Must(e, err)
		_, err = m.TryLock(e.Ctx)
		Is(e, err, lock.ErrHeld)
		l.Renew()

		got := collect(e, reader)
		if got["zookit.retries{}"] < 1 {
			e.Error("no retry was counted")
		}
		for name, want := range map[string]int64{
			"zookit.wait.duration{zookit.granted=true,zookit.recipe=lock}":  1,
			"zookit.wait.duration{zookit.granted=false,zookit.recipe=lock}": 1,
			"zookit.hold.duration{zookit.recipe=lock}":                      1,
			"zookit.leases.lost{zookit.recipe=lock}":                        1,
			"zookit.sessions.lost{}":                                        1,
			"zookit.session.state{zookit.state=connected}":                  1,
			"zookit.session.state{zookit.state=expired}":                    0,
		} {
			if value, ok := got[name]; !ok || value != want {
				e.Errorf("%s is %d, want %d, in %v", name, value, want, got)
			}
		}
		Must(e, l.Client.Close())
		Equal(e, collect(e, reader)["zookit.session.state{zookit.state=connected}"], 0)
	})
}
