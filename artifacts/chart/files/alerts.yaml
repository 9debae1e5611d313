# Prometheus alerting rules for convoy. docs/operations.md describes the metrics, and docs/troubleshooting.md explains
# what to do when an alert fires.
groups:
  - name: convoy-releases
    rules:
      - alert: ConvoyGateBlocked
        expr: max by (release_namespace, release_name, phase, hook) (convoy_release_gate_blocked_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: A failed hook holds back a Release.
          description: >-
            {{ $labels.phase }} hook {{ $labels.hook }} of {{ $labels.release_namespace }}/{{ $labels.release_name }} failed
            {{ $value | humanizeDuration }} ago. No timer retries it: edit it, retry it or skip it.
      - alert: ConvoyHookRunningLong
        expr: max by (release_namespace, release_name, phase, hook) (convoy_release_hook_running_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: A hook has not ended within an hour.
          description: >-
            {{ $labels.phase }} hook {{ $labels.hook }} of {{ $labels.release_namespace }}/{{ $labels.release_name }} has been
            running, or trying to start, for {{ $value | humanizeDuration }}.
      - alert: ConvoyReleaseStalled
        expr: max by (release_namespace, release_name, reason) (convoy_release_condition{type="Stalled", status="True", reason!="HookFailed"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Release cannot go on without help.
          description: "{{ $labels.release_namespace }}/{{ $labels.release_name }} is stalled: {{ $labels.reason }}."
      - alert: ConvoyReleaseNotReady
        # Excludes Releases that are waiting for a person's decision, and stalled Releases, which have their own alerts.
        expr: |
          max by (release_namespace, release_name) (convoy_release_condition{type="Ready", status!="True", reason!~"Suspended|WaitingForSync|WaitingForApproval"})
          unless on (release_namespace, release_name) (
            convoy_release_condition{type="Stalled", status="True", reason!="HookFailed"} or convoy_release_gate_blocked_seconds
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A Release has not been Ready for half an hour.
          description: "The Ready condition of {{ $labels.release_namespace }}/{{ $labels.release_name }} says why."
      - alert: ConvoyRestoredReleasesSuspended
        expr: count by (release_namespace) (max by (release_namespace, release_name) (convoy_release_suspended{by="Restore"}))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Releases that came back from a snapshot have not been resumed.
          description: "{{ $value }} in {{ $labels.release_namespace }} neither sync nor are deleted."
  - name: convoy-programs
    rules:
      - alert: ConvoyAPIUnavailable
        # This metric comes from kube-apiserver.
        expr: max by (name) (aggregator_unavailable_apiservice{name=~".+[.]convoy[.]kumodo[.]io"}) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Kubernetes cannot reach convoy's API server.
          description: The APIService {{ $labels.name }} is unavailable. Nothing is delivered, and no namespace of the cluster finishes deleting.
      - alert: ConvoyControllerManagerDown
        expr: absent(leader_election_master_status{name="convoy-controller-manager"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No convoy-controller-manager leads, or none is scraped.
          description: Releases neither sync nor are deleted, and no alert about a Release can fire.
      - alert: ConvoyHookExecutorDown
        expr: absent(leader_election_master_status{name="convoy-hook-executor"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No convoy-hook-executor leads, or none is scraped.
          description: No hook starts or times out, and each Release that has hooks waits.
      - alert: ConvoyStoreAwaitingRestore
        expr: convoy_store_awaiting_restore == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: convoy's API server is on an empty or unknown store, and serves no objects.
          description: Nothing is delivered, and no namespace finishes deleting. Restore a backup or accept the store, as "kubectl get releases" explains.
      - alert: ConvoyStoreNearlyFull
        expr: convoy_store_used_bytes / convoy_store_quota_bytes > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The embedded store is nearly full.
          description: "{{ $value | humanizePercentage }} of its quota is in use. Raise --embedded-etcd-quota, or keep fewer revisions."
      - alert: ConvoyStoreFull
        expr: convoy_store_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The embedded store takes no writes.
          description: Compacting it has not made room. Raise --embedded-etcd-quota.
