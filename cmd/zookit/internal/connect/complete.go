package connect

import (
	"context"
	"io"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/recipes"
)

// completionTimeout is how long someone who has pressed Tab is kept waiting.
const completionTimeout = 2 * time.Second

// Paths returns the nodes whose paths start with typed, and are no deeper.
func Paths(ctx context.Context, client *recipes.Client, typed string) (paths []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	if typed == "" {
		typed = "/"
	}
	parent, _ := path.Split(typed)
	names, _, _ := client.Children(ctx, path.Clean(parent)) // what cannot be listed has no completions
	for _, name := range names {
		if strings.HasPrefix(parent+name, typed) {
			paths = append(paths, parent+name)
		}
	}
	return paths
}

// CompletePath offers nodes to the user's own shell.
func (f *Flags) CompletePath(ctx context.Context, typed string) ([]string, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	client, err := f.Dial(ctx, io.Discard)
	if err != nil {
		return nil, directive
	}
	defer client.Close()
	return Paths(ctx, client, typed), directive
}
