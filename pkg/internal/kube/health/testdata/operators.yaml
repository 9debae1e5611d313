# Cases for the default rules of operators. Each object is at generation 2. A case may add to the spec, and `want` is the expected
# message, or absent for a healthy object.
- apiVersions: [external-secrets.io/v1, external-secrets.io/v1beta1]
  kinds: {ExternalSecret: externalsecrets}
  spec: {secretStoreRef: {name: vault}, data: [{secretKey: a, remoteRef: {key: a}}], refreshInterval: 1h}
  cases:
    - {want: &unreported "waiting for the object's controller to update the status"}
    - {status: {conditions: [&ready {type: Ready, status: "True"}], syncedResourceVersion: 2-ab}}
    - {status: &oldSync {conditions: [*ready], syncedResourceVersion: 1-ab}, want: *unreported}
    - {status: {conditions: [*ready], syncedResourceVersion: 21-ab}, want: *unreported}
    - {status: *oldSync, spec: {refreshPolicy: CreatedOnce}}
    - {status: *oldSync, spec: {refreshInterval: "0"}}
    - {status: *oldSync, spec: {refreshInterval: 0s, refreshPolicy: OnChange}, want: *unreported}
    - {status: {conditions: [&notReady {type: Ready, status: "False", message: denied}], syncedResourceVersion: 2-ab}, want: denied}

- apiVersions: [external-secrets.io/v1alpha1]
  kinds: {PushSecret: pushsecrets}
  spec: {secretStoreRefs: [{name: vault}], selector: {secret: {name: a}}}
  cases:
    - {status: {conditions: [*ready], syncedResourceVersion: 2-ab}}
    - {status: *oldSync, want: *unreported}

- apiVersions: [external-secrets.io/v1]
  kinds: {SecretStore: secretstores, ClusterSecretStore: clustersecretstores}
  spec: {provider: {fake: {data: []}}}
  cases: &readyCases
    - {want: *unreported}
    - {status: {conditions: [*ready]}}
    - {status: {conditions: [*notReady]}, want: denied}

- apiVersions: [external-secrets.io/v1]
  kinds: {ClusterExternalSecret: clusterexternalsecrets}
  spec: {externalSecretSpec: {secretStoreRef: {name: vault}, data: [{secretKey: a, remoteRef: {key: a}}]}}
  cases: *readyCases

- apiVersions: [bitnami.com/v1alpha1]
  kinds: {SealedSecret: sealedsecrets}
  spec: {encryptedData: {a: YQ==}}
  cases:
    - {want: *unreported}
    - {status: {observedGeneration: 2, conditions: [&synced {type: Synced, status: "True"}]}}
    - {status: {observedGeneration: 1, conditions: [*synced]}, want: &notSeen its controller has not yet seen generation 2}
    - {status: {observedGeneration: 2, conditions: [{type: Synced, status: "False", message: no key}]}, want: no key}

- apiVersions: [postgresql.cnpg.io/v1]
  kinds: {Cluster: clusters}
  spec: {instances: 3, imageName: "postgresql:17.2", storage: {size: 1Gi}}
  cases:
    - {want: waiting for the operator to apply the spec; 0 of 3 instances are ready}
    - status: &running
        phase: Cluster in healthy state
        readyInstances: 3
        image: postgresql:17.2
        conditions: [&clusterReady {type: Ready, status: "True", reason: ClusterIsReady, message: Cluster is Ready}]
    - {status: *running, spec: {instances: 4}, want: waiting for the operator to apply the spec; 3 of 4 instances are ready}
    - {status: *running, spec: {imageName: "postgresql:17.3"}, want: &unapplied waiting for the operator to apply the spec; 3 of 3 instances are ready}
    - status:
        phase: Failing over
        phaseReason: the primary is down
        readyInstances: 3
        conditions: [{type: Ready, status: "False", reason: ClusterIsNotReady, message: Cluster Is Not Ready}]
      want: "Failing over: the primary is down"
    - {annotations: {cnpg.io/hibernation: "on"}, status: *running, want: *unapplied}
    - annotations: {cnpg.io/hibernation: "on"}
      status: &hibernated
        phase: Cluster in healthy state
        conditions: [*clusterReady, {type: cnpg.io/hibernation, status: "True", reason: Hibernated, message: Cluster has been hibernated}]
    - {status: *hibernated, want: waiting for the operator to apply the spec; 0 of 3 instances are ready}

- apiVersions: [postgresql.cnpg.io/v1]
  kinds: {Database: databases}
  spec: {cluster: {name: db}, name: shop, owner: shop}
  cases:
    - {want: *unreported}
    - {status: {applied: true, observedGeneration: 2}}
    - {status: {applied: true, observedGeneration: 1}, want: *notSeen}
    - {status: {applied: false, message: no such role}, want: no such role}

- apiVersions: [monitoring.coreos.com/v1]
  kinds: {Prometheus: prometheuses, Alertmanager: alertmanagers, ThanosRuler: thanosrulers}
  spec: {replicas: 2}
  cases:
    - {want: &notUpdated waiting for the operator to update the Pods}
    - status:
        <<: &pods {paused: false, replicas: 2, updatedReplicas: 2, availableReplicas: 2, unavailableReplicas: 0}
        conditions:
          - &available {type: Available, status: "True", observedGeneration: 2}
          - &reconciled {type: Reconciled, status: "True", observedGeneration: 2}
    - status: {paused: false, replicas: 2, updatedReplicas: 1, availableReplicas: 2, unavailableReplicas: 0, conditions: [*available, *reconciled]}
      want: *notUpdated
    - {status: {<<: *pods, conditions: [*available, {type: Reconciled, status: "True", observedGeneration: 1}]}, want: *notUpdated}
    - status: {<<: *pods, conditions: [&partly {type: Available, status: Degraded, reason: SomePodsNotReady, message: ""}, *reconciled]}
      want: SomePodsNotReady
    - {status: {<<: *pods, conditions: [*partly, {type: Reconciled, status: "False", message: no Secret}]}, want: no Secret}

- apiVersions: [monitoring.coreos.com/v1alpha1]
  kinds: {PrometheusAgent: prometheusagents}
  spec: {}
  cases:
    - {status: {<<: *pods, conditions: [*available, *reconciled]}}
    - status: &noStatefulSet {<<: *pods, conditions: [{type: Available, status: "False", reason: StatefulSetNotFound}, *reconciled]}
      want: StatefulSetNotFound
    - {status: *noStatefulSet, spec: {mode: DaemonSet}}

- apiVersions: [keda.sh/v1alpha1]
  kinds: {ScaledObject: scaledobjects}
  spec: {scaleTargetRef: {name: web}, triggers: [{type: cron, metadata: {}}]}
  cases: &kedaCases
    - {want: *unreported}
    - {status: {conditions: [{type: Ready, status: Unknown}]}, want: *unreported}
    - {status: {conditions: [*ready, &idle {type: Active, status: "False", message: idle}, {type: Fallback, status: "False"}]}}
    - {status: {conditions: [*idle, *notReady]}, want: denied}
    - {status: {conditions: [*ready, {type: Fallback, status: "True", message: falling back}]}, want: falling back}

- apiVersions: [keda.sh/v1alpha1]
  kinds: {ScaledJob: scaledjobs}
  spec: {jobTargetRef: {template: {}}, triggers: [{type: cron, metadata: {}}]}
  cases: *kedaCases

- apiVersions: [pkg.crossplane.io/v1]
  kinds: {Provider: providers, Configuration: configurations, Function: functions}
  spec: {package: "registry.example.com/team/package:v1"}
  cases:
    - {want: *unreported}
    - status:
        conditions:
          - &installed {type: Installed, status: "True", reason: ActivePackageRevision, observedGeneration: 2}
          - {type: Healthy, status: "True", reason: HealthyPackageRevision}
    - {status: {conditions: [*installed, {type: Healthy, status: "True", reason: HealthyPackageRevision, observedGeneration: 1}]}, want: *unreported}
    - {status: {conditions: [*installed, {type: Healthy, status: "False", reason: UnhealthyPackageRevision, message: no image}]}, want: no image}

- apiVersions: [apiextensions.crossplane.io/v1]
  kinds: {CompositeResourceDefinition: compositeresourcedefinitions}
  spec: {group: example.com, names: {kind: XShop, plural: xshops}, versions: [{name: v1, served: true, referenceable: true}]}
  cases:
    - {want: *unreported}
    - {status: {conditions: [&established {type: Established, status: "True", reason: WatchingCompositeResource, observedGeneration: 2}]}}
    - {status: {conditions: [{type: Established, status: "True", reason: WatchingCompositeResource, observedGeneration: 1}]}, want: *unreported}
    - {status: {conditions: [*established]}, spec: &claim {claimNames: {kind: Shop, plural: shops}}, want: *unreported}
    - {status: {conditions: [*established, {type: Offered, status: "True", reason: WatchingCompositeResourceClaim}]}, spec: *claim}

- apiVersions: [s3.aws.upbound.io/v1beta2, s3.aws.crossplane.io/v1beta1]
  kinds: {Bucket: buckets}
  spec: {forProvider: {region: eu}}
  cases:
    - {want: *unreported}
    - {status: {conditions: [*ready, {type: Synced, status: "True", observedGeneration: 2}]}}
    - {status: {conditions: [*ready, {type: Synced, status: "True", observedGeneration: 1}]}, want: *unreported}
    - {status: {conditions: [*synced]}, want: *unreported}
    - {status: {conditions: [&creating {type: Ready, status: "False", reason: Creating}, *synced]}, want: Creating}
    - {status: {conditions: [*ready, &failed {type: Synced, status: "False", message: no credentials}]}, want: no credentials}
    - {status: {conditions: [*creating, *failed]}, want: no credentials}

- apiVersions: [apiextensions.crossplane.io/v1beta1]
  kinds: {EnvironmentConfig: environmentconfigs}
  cases: [{}]
