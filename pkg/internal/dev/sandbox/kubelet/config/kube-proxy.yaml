apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection:
  kubeconfig: {{.EtcDir}}/kube-proxy.kubeconfig
mode: iptables
clusterCIDR: {{.PodCIDR}}
oomScoreAdj: 0
# Zero leaves these alone. Some of them belong to the whole machine.
conntrack:
  maxPerCore: 0
  tcpEstablishedTimeout: 0s
  tcpCloseWaitTimeout: 0s
