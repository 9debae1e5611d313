package address

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/pflag"
)

// Hosts is the list of hosts that sources or Notifiers may use. An empty list allows every host. Hosts implements pflag.Value.
type Hosts struct {
	patterns []*url.URL
}

// AddFlag adds the flag --allowed-source-hosts, which sets the list.
func (h *Hosts) AddFlag(flags *pflag.FlagSet) {
	flags.Var(h, "allowed-source-hosts", "Comma-separated list of the hosts that sources may use or refer to, such as in a redirect. "+
		"Each entry has the form host, *.domain or host:port. By default, all hosts are allowed.")
}

// AddNotifierFlag adds the flag --allowed-notifier-hosts, which sets the list.
func (h *Hosts) AddNotifierFlag(flags *pflag.FlagSet) {
	flags.Var(h, "allowed-notifier-hosts", "Comma-separated list of the hosts that Notifiers may send to. "+
		"Each entry has the form host, *.domain or host:port. By default, the list of --allowed-source-hosts applies.")
}

// Or returns the list, or fallback if the list is empty.
func (h *Hosts) Or(fallback *Hosts) *Hosts {
	if len(h.patterns) == 0 {
		return fallback
	}
	return h
}

// Set adds a comma-separated list of host patterns.
func (h *Hosts) Set(list string) error {
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		pattern, err := url.Parse("//" + text)
		if err != nil || pattern.Host != text || pattern.Hostname() == "" || strings.Contains(strings.TrimPrefix(text, "*."), "*") {
			return fmt.Errorf("invalid host pattern %q: must have the form host, *.domain or host:port", text)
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

// Type returns the name that the flag's help shows for the value.
func (*Hosts) Type() string { return "hosts" }

// Check returns an error if the host of a URL is not allowed.
func (h *Hosts) Check(target *url.URL) error {
	if len(h.patterns) == 0 {
		return nil
	}
	host := canonicalHost(target)
	for _, pattern := range h.patterns {
		domain, isWildcard := strings.CutPrefix(canonicalHost(pattern), "*")
		if (host == domain || isWildcard && strings.HasSuffix(host, domain)) && (pattern.Port() == "" || pattern.Port() == Port(target)) {
			return nil
		}
	}
	return fmt.Errorf("host %q is not allowed; ask an administrator to add it to --allowed-source-hosts", target.Host)
}

func canonicalHost(u *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}
