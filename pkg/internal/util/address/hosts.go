package address

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/pflag"
)

// Hosts are the hosts that sources may name. With none, they may name any. It is a flag's value.
type Hosts struct {
	patterns []*url.URL
}

// AddFlag adds the flag that sets the Hosts.
func (h *Hosts) AddFlag(flags *pflag.FlagSet) {
	flags.Var(h, "allowed-source-hosts", "The only hosts that sources may name or lead to, each as host, *.domain or host:port. The default is any.")
}

// Set adds a list of patterns, separated by commas.
func (h *Hosts) Set(list string) error {
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		pattern, err := url.Parse("//" + text)
		if err != nil || pattern.Host != text || pattern.Hostname() == "" || strings.Contains(strings.TrimPrefix(text, "*."), "*") {
			return fmt.Errorf("%q is none of host, *.domain and host:port", text)
		}
		h.patterns = append(h.patterns, pattern)
	}
	return nil
}

func (h *Hosts) String() string {
	var texts []string
	for _, pattern := range h.patterns {
		texts = append(texts, pattern.Host)
	}
	return strings.Join(texts, ",")
}

// Type names the flag's value in its help.
func (*Hosts) Type() string { return "hosts" }

// Check refuses a URL whose host is not among the Hosts.
func (h *Hosts) Check(target *url.URL) error {
	if len(h.patterns) == 0 {
		return nil
	}
	host := canonical(target)
	for _, pattern := range h.patterns {
		domain, anyBelow := strings.CutPrefix(canonical(pattern), "*")
		if (host == domain || anyBelow && strings.HasSuffix(host, domain)) && (pattern.Port() == "" || pattern.Port() == Port(target)) {
			return nil
		}
	}
	return fmt.Errorf("host %q is not among those that the administrator allows with --allowed-source-hosts", target.Host)
}

func canonical(of *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(of.Hostname()), ".")
}
