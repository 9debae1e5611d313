apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Fleet
metadata:
  name: hello
spec:
  clusterSelector:
    matchLabels: {app: hello}
  template:
    spec:
      targetNamespace: "{{ .cluster.name }}"
      source:
        type: helmRegistry
        helmRegistry:
          name: charts
          chart: {name: hello, version: 1.0.0}
      content:
        type: helm
        helm:
          releaseName: hello
          valuesObject:
            greeting: "{{ .cluster.greeting }}"
      syncPolicy:
        createNamespace: {}
        prune: {orphaned: true}
    lifecycle:
      postSync:
        - name: smoke-test
          type: Job
          runAfter: Healthy
          timeout: 1m
          onFailure: Fail
          jobTemplate:
            spec:
              backoffLimit: 0
              template:
                spec:
                  containers:
                    - name: test
                      image: busybox:1.38.0
                      command:
                        - sh
                        - -c
                        - until timeout 2 wget -qO- "http://$HELLO_SERVICE_HOST" | grep -F "{{ .sync.revision }}"; do sleep 1; done
  rollout:
    stages:
      - name: staging
        clusterSelector:
          matchLabels: {stage: staging}
        soak: 2s    # in real use, long enough for your alerts to fire
      - name: production
        clusterSelector:
          matchLabels: {stage: production}
        approval: {groups: [sre]}
        maxParallel: 1
