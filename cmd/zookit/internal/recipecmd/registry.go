package recipecmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/registry"
)

func baseFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("base", "/services", "the `path` of the registry")
}

func registerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "register [flags] SERVICE HOST:PORT [-- command [argument...]]",
		Short: "List an instance of a service while a command runs",
		Long: `Keep an instance in the registry while the command runs, and exit with its
status. Without a command, keep it until SIGTERM or Ctrl-C. Those two withdraw
the instance at once, while the command winds down.

An outage does not stop the command: the instance comes back by itself.`,
		Example:           "  zookit register orders 10.0.0.7:8080 --meta zone=a -- ./orders\n  zookit register db db1:5432 --id primary",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	base := baseFlag(cmd)
	id := cmd.Flags().String("id", "", "the instance's `ID`, also given to the command as $ZOOKIT_INSTANCE_ID (default: a UUID)")
	meta := cmd.Flags().StringArray("meta", nil, "a `key=value` of metadata; may be repeated")
	return workCommand(cmd, 2, false, func(ctx context.Context, w work) error {
		instance, err := parseInstance(w.args[0], w.args[1], *id, *meta)
		if err != nil {
			return err
		}
		if err := w.dial(ctx); err != nil {
			return err
		}
		listed, err := registry.New(w.client, *base).Register(ctx, instance)
		if errors.Is(err, registry.ErrInvalid) {
			return exit.Usage.Errorf("%w", err)
		} else if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() { _ = listed.Deregister(ctx) })() // it takes effect in the background
		if len(w.program) > 0 {
			return w.command("ZOOKIT_INSTANCE_ID="+listed.Instance().ID).Run(ctx, nil)
		}
		w.note("registered as %s; Ctrl-C withdraws it", listed.Instance().ID)
		<-ctx.Done()
		return nil
	})
}

func parseInstance(service, address, id string, meta []string) (registry.Instance, error) {
	host, port, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || host == "" {
		return registry.Instance{}, exit.Usage.Errorf("%q is not the host:port at which others reach the service", address)
	}
	instance := registry.Instance{Service: service, ID: id, Address: host, Port: int(number), Metadata: map[string]string{}}
	for _, pair := range meta {
		key, value, whole := strings.Cut(pair, "=")
		if !whole || key == "" {
			return instance, exit.Usage.Errorf("--meta %q is not key=value", pair)
		}
		instance.Metadata[key] = value
	}
	return instance, nil
}

func servicesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "services [flags] [SERVICE]",
		Short:             "List the instances of all services, or of one",
		Example:           "  zookit services\n  zookit services orders --watch --json | jq -c 'map(.hostPort)'",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	base := baseFlag(cmd)
	watch := cmd.Flags().Bool("watch", false, "print one service's list again at each change")
	asJSON := cmd.Flags().Bool("json", false, "print each list as a JSON array on one line")
	return clientCommand(cmd, func(ctx context.Context, in *invocation) error {
		show := in.printInstances
		if *asJSON {
			show = in.printInstancesAsJSON
		}
		if *watch {
			return in.watchService(ctx, *base, show)
		}
		if err := in.dialBriefly(ctx); err != nil {
			return err
		}
		all, err := listInstances(ctx, registry.New(in.client, *base), in.args)
		if err != nil {
			return err
		}
		return show(all)
	})
}

func listInstances(ctx context.Context, r *registry.Registry, names []string) (all []registry.Instance, err error) {
	if len(names) == 0 {
		if names, err = r.Services(ctx); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		service, err := r.Watch(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, service.Instances()...)
		service.Close()
	}
	return all, nil
}

func (in *invocation) watchService(ctx context.Context, base string, show func([]registry.Instance) error) error {
	if len(in.args) == 0 {
		return exit.Usage.Errorf("--watch needs the name of a service")
	}
	if err := in.dial(ctx); err != nil {
		return err
	}
	service, err := registry.New(in.client, base).Watch(ctx, in.args[0])
	if err != nil {
		return err
	}
	defer service.Close()
	for instances := range service.Changes(ctx) {
		if err := show(instances); err != nil {
			return err
		}
	}
	return nil
}

func (in *invocation) printInstances(instances []registry.Instance) error {
	rows := [][]string{{"SERVICE", "ADDRESS", "ID", "SINCE", "METADATA"}}
	for _, i := range instances {
		var since string
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(i.Metadata)) {
			pairs = append(pairs, fmt.Sprintf("%s=%s", key, i.Metadata[key]))
		}
		if !i.RegisteredAt.IsZero() {
			since = i.RegisteredAt.Format(time.RFC3339)
		}
		rows = append(rows, []string{i.Service, i.HostPort(), i.ID, since, strings.Join(pairs, " ")})
	}
	return display.Table(in.OutOrStdout(), rows)
}

func (in *invocation) printInstancesAsJSON(instances []registry.Instance) error {
	type record struct {
		Service  string            `json:"service"`
		ID       string            `json:"id"`
		HostPort string            `json:"hostPort"`
		Address  string            `json:"address"`
		Port     int               `json:"port,omitempty"`
		SSLPort  int               `json:"sslPort,omitempty"`
		Since    time.Time         `json:"since,omitzero"`
		Metadata map[string]string `json:"metadata,omitempty"`
		Payload  json.RawMessage   `json:"payload,omitempty"`
	}
	records := make([]record, len(instances))
	for n, i := range instances {
		records[n] = record{i.Service, i.ID, i.HostPort(), i.Address, i.Port, i.SSLPort, i.RegisteredAt, i.Metadata, i.Payload}
	}
	return display.JSON(in.OutOrStdout(), records)
}
