// Package grpcresolver lets a gRPC client follow a service in the registry:
//
//	conn, err := grpc.NewClient("zookit:///orders", grpc.WithResolvers(grpcresolver.New(services)), ...)
//
// Calls are spread over the instances in turn. For another policy, give
// grpc.WithDisableServiceConfig and grpc.WithDefaultServiceConfig. While the
// ensemble cannot be reached, the client keeps the instances that it has.
package grpcresolver

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/resolver"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/registry"
)

// Scheme starts a target: "zookit:///" and then the service's name.
const Scheme = "zookit"

const roundRobin = `{"loadBalancingConfig": [{"round_robin": {}}]}`

// New returns a resolver for the services of a registry. Pass it to
// grpc.WithResolvers, or at start-up to resolver.Register.
func New(services *registry.Registry) resolver.Builder { return builder{services} }

type builder struct{ services *registry.Registry }

func (builder) Scheme() string { return Scheme }

func (b builder) Build(target resolver.Target, conn resolver.ClientConn, opts resolver.BuildOptions) (resolver.Resolver, error) {
	if err := zpath.ValidateName(target.Endpoint()); err != nil || target.URL.Host != "" {
		return nil, fmt.Errorf("zookit: the target %q is not of the form %s:///service", target.URL.String(), Scheme)
	}
	ctx, stop := context.WithCancel(context.Background())
	f := &follower{conn: conn, stop: stop, done: make(chan struct{})}
	f.secure = opts.DialCreds != nil && opts.DialCreds.Info().SecurityProtocol != "insecure"
	go f.run(ctx, b.services, target.Endpoint())
	return f, nil
}

// follower feeds one gRPC client.
type follower struct {
	conn   resolver.ClientConn
	secure bool
	stop   context.CancelFunc
	done   chan struct{}
}

func (f *follower) run(ctx context.Context, services *registry.Registry, name string) {
	defer close(f.done)
	for pauses := core.DefaultRetryPolicy(); ; {
		service, err := services.Watch(ctx, name)
		if err == nil {
			defer service.Close()
			f.follow(ctx, service)
			return
		}
		f.conn.ReportError(err)
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

func (f *follower) follow(ctx context.Context, service *registry.Service) {
	policy := f.conn.ParseServiceConfig(roundRobin)
	for instances := range service.Changes(ctx) {
		state := resolver.State{ServiceConfig: policy}
		for _, in := range instances {
			if f.secure && in.SSLPort != 0 {
				in.Port = in.SSLPort
			}
			state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{{Addr: in.HostPort()}}})
		}
		_ = f.conn.UpdateState(state) // an error asks us to poll, and we are told of changes anyway
	}
}

func (*follower) ResolveNow(resolver.ResolveNowOptions) {}

func (f *follower) Close() {
	f.stop()
	<-f.done
}
