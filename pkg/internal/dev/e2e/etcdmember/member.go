// Package etcdmember lets a test or the benchmark run itself as a member of an etcd cluster.
package etcdmember

import (
	"net/url"
	"os"
	"strings"

	"go.etcd.io/etcd/server/v3/embed"
)

const command = "etcd-member"

// Args returns the arguments that make a program which calls RunIfAsked a member. cluster is the value of etcd's --initial-cluster.
func Args(name, dir, clientURL, cluster string) []string {
	return []string{command, name, dir, clientURL, cluster}
}

// RunIfAsked returns at once unless the program was started with Args.
func RunIfAsked() {
	if len(os.Args) > 1 && os.Args[1] == command {
		panic(run(os.Args[2], os.Args[3], os.Args[4], os.Args[5]))
	}
}

func run(name, dir, clientURL, cluster string) error {
	config := embed.NewConfig()
	config.Name, config.Dir, config.InitialCluster, config.LogLevel = name, dir, cluster, "warn"
	config.ListenClientUrls = []url.URL{{Scheme: "http", Host: strings.TrimPrefix(clientURL, "http://")}}
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: strings.TrimPrefix(PeerURL(name, cluster), "http://")}}
	config.AdvertiseClientUrls, config.AdvertisePeerUrls = config.ListenClientUrls, config.ListenPeerUrls
	member, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	return <-member.Err()
}

// PeerURL returns the URL of a member in the value of --initial-cluster.
func PeerURL(name, cluster string) string {
	_, rest, _ := strings.Cut(cluster+",", name+"=")
	url, _, _ := strings.Cut(rest, ",")
	return url
}
