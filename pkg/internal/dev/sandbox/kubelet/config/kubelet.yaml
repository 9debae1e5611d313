apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: {{.NodeIP}}
tlsCertFile: {{.EtcDir}}/kubelet.crt
tlsPrivateKeyFile: {{.EtcDir}}/kubelet.key
authentication:
  x509:
    clientCAFile: {{.EtcDir}}/ca.crt
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
cgroupRoot: /{{.Cgroup}}
maxPods: 250

clusterDomain: cluster.local
clusterDNS: [{{.NodeIP}}]
# Pods cannot reach the host's name servers.
resolvConf: ""

# Run on any host, without requiring changes to its settings.
failSwapOn: false
failCgroupV1: false
oomScoreAdj: 0
maxOpenFiles: {{.MaxOpenFiles}}
volumePluginDir: /var/lib/kubelet/volume-plugins

# A nearly full disk must not evict Pods or delete images, because the node cannot pull the images again.
evictionHard:
  nodefs.available: 0%
imageGCHighThresholdPercent: 100
