# hack/demo.sh adds this hook to the Release as the user hook-owner.
# It goes in Release.lifecycle.postSync.
- name: announce
  type: Pod
  weight: 1
  timeout: 1m
  podTemplate:
    spec:
      containers:
        - name: announce
          image: busybox:1.38.0
          command: [echo, "{{ .release.name }} is live on cluster {{ .cluster.name }}"]
