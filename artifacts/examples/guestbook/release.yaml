apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata:
  name: guestbook
lifecycle:
  preSync:
    - name: migrate
      type: Job
      timeout: 2m
      onFailure: Fail     # the waves are applied only if this hook succeeds
      cleanup: OnSuccess  # the Job is deleted when it succeeds, but convoy keeps its logs
      jobTemplate:
        spec:
          backoffLimit: 0
          template:
            spec:
              containers:
                - name: migrate
                  image: busybox:1.38.0
                  env:
                    - name: PASSWORD
                      valueFrom:
                        secretKeyRef: {name: guestbook-db, key: password}
                  command:
                    - sh
                    - -ec
                    - |
                      db=$GUESTBOOK_DB_SERVICE_HOST
                      until old=$(timeout 2 wget -qO- "http://$db/schema" 2>/dev/null); do sleep 1; done
                      wget -qO- --post-data "schema {{ .sync.number }}" "http://admin:$PASSWORD@$db/cgi-bin/migrate"
                      echo "migrated the database from $old to $(wget -qO- "http://$db/schema")"
  postSync:
    - name: smoke-test
      type: Job
      runAfter: Healthy
      timeout: 1m
      onFailure: Fail
      cleanup: OnSuccess
      jobTemplate:
        spec:
          backoffLimit: 0
          template:
            spec:
              containers:
                - name: smoke-test
                  image: busybox:1.38.0
                  command:
                    - sh
                    - -ec
                    - |
                      until page=$(timeout 2 wget -qO- "http://$GUESTBOOK_WEB_SERVICE_HOST/" 2>/dev/null); do sleep 1; done
                      echo "the page says: $page"
                      echo "$page" | grep -qF "(schema {{ .sync.number }})"
mutations:
  # The database is in wave 0. The web page is in wave 1, which is applied when wave 0 is healthy.
  - type: syncWave
    target: {name: guestbook-web}
    waveStrategy: {wave: 1, strategy: waitForHealthy}
spec:
  clusterRef: {name: local}
  source:
    type: gitRepository
    gitRepository:
      name: guestbook
      ref: {branch: main}
  content:
    type: helm
    helm: {path: chart}
  syncPolicy:
    automatic: true
    prune: {orphaned: true}
