# kube-apiserver reaches the kubelet, Pods and Services through the sandbox's relay.
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection:
      proxyProtocol: HTTPConnect
      transport:
        uds:
          udsName: {{.EgressSocket}}
