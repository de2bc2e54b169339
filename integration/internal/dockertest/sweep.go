//go:build unix

package dockertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

const ownerLabel = "zookit.test.owner"

// place names where process IDs mean what they do here. An owner from elsewhere
// cannot be seen to be dead.
var place = func() string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid") // where there is none, the host is enough
	return host + "/" + namespace + "/"
}()

var self = place + strconv.Itoa(os.Getpid())

// Labels mark something as this process's.
func Labels() map[string]string { return map[string]string{ownerLabel: self} }

// SweepDead removes what interrupted runs have left.
func SweepDead(ctx context.Context, engine *client.Client) error {
	return sweep(ctx, engine, func(owner string) bool {
		id, here := strings.CutPrefix(owner, place)
		pid, err := strconv.Atoi(id)
		return here && err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
	})
}

// sweep removes the containers, networks, volumes and images of some owners.
func sweep(ctx context.Context, engine *client.Client, doomed func(owner string) bool) error {
	var failures []error
	note := func(err error) {
		// Another run may be sweeping the same things, and will finish the job.
		if err != nil && !errdefs.IsNotFound(err) && !errdefs.IsConflict(err) && !errdefs.IsPermissionDenied(err) {
			failures = append(failures, fmt.Errorf("sweep: %w", err))
		}
	}
	ours := client.Filters{}.Add("label", ownerLabel)

	containers, err := engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: ours})
	note(err)
	for _, c := range containers.Items {
		if doomed(c.Labels[ownerLabel]) {
			note(removeContainer(ctx, engine, c.ID))
		}
	}
	networks, err := engine.NetworkList(ctx, client.NetworkListOptions{Filters: ours})
	note(err)
	for _, n := range networks.Items {
		if doomed(n.Labels[ownerLabel]) {
			_, err := engine.NetworkRemove(ctx, n.ID, client.NetworkRemoveOptions{})
			note(err)
		}
	}
	volumes, err := engine.VolumeList(ctx, client.VolumeListOptions{Filters: ours})
	note(err)
	for _, v := range volumes.Items {
		if doomed(v.Labels[ownerLabel]) {
			_, err := engine.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{})
			note(err)
		}
	}
	images, err := engine.ImageList(ctx, client.ImageListOptions{Filters: ours})
	note(err)
	for _, i := range images.Items {
		if doomed(i.Labels[ownerLabel]) {
			_, err := engine.ImageRemove(ctx, i.ID, client.ImageRemoveOptions{PruneChildren: true})
			note(err)
		}
	}
	return errors.Join(failures...)
}

// removeContainer takes its unnamed volume too.
func removeContainer(ctx context.Context, engine *client.Client, id string) error {
	_, err := engine.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
