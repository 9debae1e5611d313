package kubectlconvoy

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/convoy-release/convoy/pkg/internal/cli"
)

// completionTimeout prevents an unresponsive cluster from freezing the user's shell.
const completionTimeout = 5 * time.Second

// completionFrom returns a completion function that offers the candidates which start with the text typed so far.
func completionFrom(candidates func(ctx context.Context, cmd *cobra.Command, args []string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		matching := slices.DeleteFunc(candidates(ctx, cmd, args), func(word string) bool { return !strings.HasPrefix(word, typed) })
		return matching, cobra.ShellCompDirectiveNoFileComp
	}
}

func (p plugin) completeArguments(filter *cli.HookFilter) cobra.CompletionFunc {
	return completionFrom(func(ctx context.Context, cmd *cobra.Command, args []string) []string {
		switch client, err := p.connect(cmd); {
		case err == nil && len(args) == 0:
			return client.ReleaseNames(ctx)
		case err == nil && len(args) == 1 && filter != nil:
			return client.HookNames(ctx, args[0], *filter)
		default:
			return nil
		}
	})
}

func (p plugin) completeConfigFlags(cmd *cobra.Command) {
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("namespace", completionFrom(p.namespaces)))
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("context", completionFrom(p.contexts)))
}

func (p plugin) namespaces(ctx context.Context, cmd *cobra.Command, _ []string) []string {
	client, err := p.connect(cmd)
	if err != nil {
		return nil
	}
	return client.NamespaceNames(ctx)
}

func (p plugin) contexts(context.Context, *cobra.Command, []string) []string {
	config, err := p.config.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(config.Contexts))
}
