# Prometheus alerting rules for convoy. docs/operations.md describes the metrics, and docs/troubleshooting.md explains
# what to do when an alert fires.
groups:
  - name: convoy-releases
    rules:
      - alert: ConvoyGateBlocked
        expr: max by (release_namespace, release_name, phase, hook) (convoy_release_gate_blocked_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: A failed hook is blocking a Release.
          description: >-
            The {{ $labels.phase }} hook {{ $labels.hook }} of Release
            {{ $labels.release_namespace }}/{{ $labels.release_name }} failed {{ $value | humanizeDuration }} ago.
            convoy does not retry a failed hook by itself, so edit, retry or skip the hook. For details, run:
            kubectl convoy release status {{ $labels.release_name }} -n {{ $labels.release_namespace }}
      - alert: ConvoyHookRunningLong
        expr: max by (release_namespace, release_name, phase, hook) (convoy_release_hook_running_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: A hook has not finished within an hour.
          description: >-
            The {{ $labels.phase }} hook {{ $labels.hook }} of Release
            {{ $labels.release_namespace }}/{{ $labels.release_name }} has been running or trying to start for
            {{ $value | humanizeDuration }}. For details, run:
            kubectl convoy release status {{ $labels.release_name }} -n {{ $labels.release_namespace }}
      - alert: ConvoyReleaseStalled
        expr: max by (release_namespace, release_name, reason) (convoy_release_condition{type="Stalled", status="True", reason!="HookFailed"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Release is stalled and needs an action from a user.
          description: >-
            Release {{ $labels.release_namespace }}/{{ $labels.release_name }} is stalled with the reason
            {{ $labels.reason }}. For details, run:
            kubectl convoy release status {{ $labels.release_name }} -n {{ $labels.release_namespace }}
      - alert: ConvoyReleaseNotReady
        # Excludes Releases that are waiting for a person's decision or a window, and stalled Releases, which have their own
        # alerts.
        expr: |
          max by (release_namespace, release_name) (convoy_release_condition{type="Ready", status!="True", reason!~"Suspended|WaitingForSync|WaitingForApproval|OutsideWindow"})
          unless on (release_namespace, release_name) (
            convoy_release_condition{type="Stalled", status="True", reason!="HookFailed"} or convoy_release_gate_blocked_seconds
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A Release has not been Ready for 30 minutes.
          description: >-
            Release {{ $labels.release_namespace }}/{{ $labels.release_name }} is not Ready. To see what it is waiting
            for, run: kubectl convoy release status {{ $labels.release_name }} -n {{ $labels.release_namespace }}
      - alert: ConvoyRestoredReleasesSuspended
        expr: count by (release_namespace) (max by (release_namespace, release_name) (convoy_release_suspended{by="Restore"}))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Releases are still suspended an hour after a restore.
          description: >-
            Namespace {{ $labels.release_namespace }} has restored Releases, {{ $value }} in all, that cannot be synced or
            deleted until they are resumed. Read "Resume the Releases" in docs/backup.md before you resume them.
  - name: convoy-programs
    rules:
      - alert: ConvoyAPIUnavailable
        # This metric comes from kube-apiserver.
        expr: max by (name) (aggregator_unavailable_apiservice{name=~".+[.]convoy[.]kumodo[.]io"}) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Kubernetes cannot reach convoy's API server.
          description: >-
            The APIService {{ $labels.name }} is unavailable. convoy cannot deploy anything, and no namespace in the
            cluster can finish deleting. For details, run: kubectl describe apiservice {{ $labels.name }}
      - alert: ConvoyControllerManagerDown
        expr: |
          absent(leader_election_master_status{name=~"convoy-controller-manager.*"} == 1)
          or count(leader_election_master_status{name=~"convoy-controller-manager-shard-.*"} == 1) < max(convoy_shards)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: convoy-controller-manager has no leader for a shard, or Prometheus is not scraping the leader.
          description: >-
            Without a leader, no Release is synced or deleted. In either case, the alerts about Releases cannot fire.
            Check the Pods of convoy-controller-manager and their logs.
      - alert: ConvoyHookExecutorDown
        expr: |
          absent(leader_election_master_status{name=~"convoy-hook-executor.*"} == 1)
          or count(leader_election_master_status{name=~"convoy-hook-executor-shard-.*"} == 1) < max(convoy_shards)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: convoy-hook-executor has no leader for a shard, or Prometheus is not scraping the leader.
          description: >-
            Without a leader, no hook starts or times out, and every sync or deletion that has hooks waits. Check the
            Pods of convoy-hook-executor and their logs.
      - alert: ConvoyStoreAwaitingRestore
        expr: convoy_store_awaiting_restore == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: convoy's API server serves no objects, because its store is empty or unknown.
          description: >-
            convoy cannot deploy anything, and no namespace in the cluster can finish deleting. Restore a backup or
            accept the store. For instructions, run: kubectl get releases
      - alert: ConvoyStoreNearlyFull
        expr: convoy_store_used_bytes / convoy_store_quota_bytes > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: convoy's embedded etcd is nearly full.
          description: >-
            The embedded etcd is using {{ $value | humanizePercentage }} of its quota. Raise the API server's
            --embedded-etcd-quota, or lower spec.retentionPolicy.keepHistory on the largest Releases.
      - alert: ConvoyStoreFull
        expr: convoy_store_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: convoy's embedded etcd is full and rejects writes.
          description: >-
            No sync or hook can make progress, and compaction has not freed enough space. Raise the API server's
            --embedded-etcd-quota, or delete old HookRuns and ReleaseRevisions.
