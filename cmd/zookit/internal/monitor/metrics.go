package monitor

import (
	"context"
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdk "go.opentelemetry.io/otel/sdk/metric"

	"github.com/zookit/zookit/zkserver"
)

func metricsHandler(read func() zkserver.Metrics) (http.Handler, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo(), exporter.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	meter := sdk.NewMeterProvider(sdk.WithReader(reader)).Meter("github.com/zookit/zookit/cmd/zookit")
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}), observe(meter, read)
}

// observe reads all instruments at once, so that they agree.
func observe(meter metric.Meter, read func() zkserver.Metrics) error {
	var all []metric.Observable
	var errs []error
	gauge := func(name, description string) metric.Int64Observable {
		g, err := meter.Int64ObservableGauge("zookit.server."+name, metric.WithDescription(description))
		all, errs = append(all, g), append(errs, err)
		return g
	}
	total := func(name, unit, description string) metric.Float64Observable {
		c, err := meter.Float64ObservableCounter("zookit.server."+name, metric.WithUnit(unit), metric.WithDescription(description))
		all, errs = append(all, c), append(errs, err)
		return c
	}
	var (
		serving  = gauge("serving", "1 while the server serves clients.")
		mode     = gauge("mode", "1 for the server's present role.")
		nodes    = gauge("nodes", "Nodes in the tree.")
		sessions = gauge("sessions", "Sessions in the whole ensemble.")
		watches  = gauge("watches", "Watches of this server's clients.")
		// A whole zxid does not fit in Prometheus's floating point.
		epoch   = gauge("zxid.epoch", "The high half of the last zxid applied. It rises with each new leader.")
		counter = gauge("zxid.counter", "The low half of the last zxid applied: the transactions in this epoch.")

		ephemerals  = gauge("ephemerals", "Ephemeral nodes in the tree.")
		dataSize    = gauge("data.bytes", "The size of all paths and data.")
		connections = gauge("connections", "Open connections of clients.")
		outstanding = gauge("requests.outstanding", "Requests that await an answer.")
		followers   = gauge("synced.followers", "On the leader, the other voters that are in step with it.")
		observers   = gauge("synced.observers", "On the leader, the observers that are in step with it.")
		received    = total("packets.received", "{packet}", "Requests from clients.")
		sent        = total("packets.sent", "{packet}", "Replies and events to clients.")
		writes      = total("sampled.writes", "{write}", "Writes that were timed: the first of each batch.")
		writeTime   = total("sampled.write.time", "s", "The time for which the sampled writes awaited their answers.")
	)
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		s := read()
		o.ObserveInt64(serving, oneIf(s.Mode != zkserver.NotServing))
		for _, m := range []zkserver.Mode{zkserver.Standalone, zkserver.Leader, zkserver.Follower, zkserver.Observer} {
			o.ObserveInt64(mode, oneIf(s.Mode == m), metric.WithAttributes(attribute.String("mode", string(m))))
		}
		o.ObserveInt64(nodes, int64(s.Nodes))
		o.ObserveInt64(sessions, int64(s.Sessions))
		o.ObserveInt64(watches, int64(s.Watches))
		o.ObserveInt64(epoch, s.Zxid>>32)
		o.ObserveInt64(counter, int64(uint32(s.Zxid)))
		o.ObserveInt64(ephemerals, int64(s.Ephemerals))
		o.ObserveInt64(dataSize, s.DataSize)
		o.ObserveInt64(connections, int64(s.Connections))
		o.ObserveInt64(outstanding, s.Outstanding)
		o.ObserveInt64(followers, int64(s.SyncedFollowers))
		o.ObserveInt64(observers, int64(s.SyncedObservers))
		o.ObserveFloat64(received, float64(s.Received))
		o.ObserveFloat64(sent, float64(s.Sent))
		o.ObserveFloat64(writes, float64(s.SampledWrites))
		o.ObserveFloat64(writeTime, s.SampledWriteTime.Seconds())
		return nil
	}, all...)
	return errors.Join(append(errs, err)...)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
