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

func metricsHandler(status func() zkserver.Status) (http.Handler, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo(), exporter.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	meter := sdk.NewMeterProvider(sdk.WithReader(reader)).Meter("github.com/zookit/zookit/cmd/zookit")
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}), observe(meter, status)
}

// observe reads all instruments from one status, so that they agree.
func observe(meter metric.Meter, status func() zkserver.Status) error {
	var all []metric.Observable
	var errs []error
	gauge := func(name, description string) metric.Int64Observable {
		g, err := meter.Int64ObservableGauge("zookit.server."+name, metric.WithDescription(description))
		all, errs = append(all, g), append(errs, err)
		return g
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
	)
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		s := status()
		o.ObserveInt64(serving, oneIf(s.Mode != zkserver.NotServing))
		for _, m := range []zkserver.Mode{zkserver.Standalone, zkserver.Leader, zkserver.Follower, zkserver.Observer} {
			o.ObserveInt64(mode, oneIf(s.Mode == m), metric.WithAttributes(attribute.String("mode", string(m))))
		}
		o.ObserveInt64(nodes, int64(s.Nodes))
		o.ObserveInt64(sessions, int64(s.Sessions))
		o.ObserveInt64(watches, int64(s.Watches))
		o.ObserveInt64(epoch, s.Zxid>>32)
		o.ObserveInt64(counter, int64(uint32(s.Zxid)))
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
