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
# The machine's name servers are out of reach.
resolvConf: ""

# Take the machine as it is.
failSwapOn: false
failCgroupV1: false
oomScoreAdj: 0
maxOpenFiles: {{.MaxOpenFiles}}
volumePluginDir: /var/lib/kubelet/volume-plugins

# A nearly full disk must not evict Pods, or cost images that cannot be pulled again.
evictionHard:
  nodefs.available: 0%
imageGCHighThresholdPercent: 100
