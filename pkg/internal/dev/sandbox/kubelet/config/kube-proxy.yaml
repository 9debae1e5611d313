apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection:
  kubeconfig: {{.EtcDir}}/kube-proxy.kubeconfig
mode: iptables
clusterCIDR: {{.PodCIDR}}
oomScoreAdj: 0
# Zero tells kube-proxy not to change these sysctls. Some of them apply to the whole host.
conntrack:
  maxPerCore: 0
  tcpEstablishedTimeout: 0s
  tcpCloseWaitTimeout: 0s
