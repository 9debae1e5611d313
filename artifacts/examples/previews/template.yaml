apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Cluster
metadata:
  name: previews
spec:
  connectionMode: inCluster
---
apiVersion: source.convoy.kumodo.io/v1alpha1
kind: GitRepository
metadata:
  name: shop
spec:
  url: https://github.com/example/shop.git
  # The GitHub webhook reports each push, so polling is only a fallback.
  interval: 1h
---
# This Release is never synced. Each preview is a copy of it.
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata:
  name: shop-template
lifecycle:
  preSync:
    - name: seed
      type: Job
      if: sync.kind == "Install"
      timeout: 2m
      onFailure: Fail
      jobTemplate:
        spec:
          backoffLimit: 0
          template:
            spec:
              containers:
                - name: seed
                  image: busybox:1.38.0
                  env: [{name: NAME, value: "{{ .release.name }}"}]
                  command:
                    - sh
                    - -ec
                    - |
                      until timeout 2 wget -qO- --post-data "3 products" "http://$DATABASE_SERVICE_HOST/cgi-bin/seed?$NAME"; do sleep 1; done
                      echo "seeded $NAME with $(wget -qO- "http://$DATABASE_SERVICE_HOST/$NAME")"
  postDelete:
    - name: drop
      type: Job
      timeout: 2m
      jobTemplate:
        spec:
          backoffLimit: 0
          template:
            spec:
              containers:
                - name: drop
                  image: busybox:1.38.0
                  env: [{name: NAME, value: "{{ .release.name }}"}]
                  command:
                    - sh
                    - -ec
                    - |
                      wget -qO- "http://$DATABASE_SERVICE_HOST/cgi-bin/drop?$NAME"
                      echo "dropped $NAME"
spec:
  suspend: true
  clusterRef: {name: previews}
  source:
    type: gitRepository
    gitRepository: {name: shop}
  content:
    type: helm
    helm: {path: chart}
  syncPolicy:
    automatic: true
    prune: {orphaned: true}
