# The spec of the GlobalHealthRuleSet convoy-default. kstatus reports objects of these kinds as healthy before they work,
# because they have no Ready condition, or have none until their controller writes it.
rules:
  - apiVersion: v1
    resources: [services]
    ruleExpression: object.spec.type != "LoadBalancer" || size(object.?status.loadBalancer.ingress.orValue([])) > 0
    messageExpression: '"the load balancer has no address yet"'

  - apiVersion: networking.k8s.io/v1
    resources: [ingresses]
    ruleExpression: size(object.?status.loadBalancer.ingress.orValue([])) > 0
    messageExpression: '"no ingress controller has assigned an address yet"'

  - apiVersion: v1
    resources: [persistentvolumes]
    ruleExpression: object.?status.phase.orValue("") in ["Available", "Bound", "Released"]
    messageExpression: object.?status.message.orValue("the volume is " + object.?status.phase.orValue("Pending"))

  - apiVersion: apiregistration.k8s.io/v1
    resources: [apiservices]
    ruleExpression: object.?status.conditions.orValue([]).exists(c, c.type == "Available" && c.status == "True")
    messageExpression: &firstComplaint >-
      object.?status.conditions.orValue([]).filter(c, c.status != "True")[?0].message.orValue("waiting for the object's controller to update the status")

  # An autoscaler that cannot find its target or its metrics does not scale anything. The reason ScalingDisabled means
  # that the target has zero replicas, which counts as healthy.
  - apiVersion: autoscaling/v2
    resources: [horizontalpodautoscalers]
    ruleExpression: >-
      object.?status.conditions.orValue([]).exists(c, c.type == "ScalingActive" && (c.status == "True" || c.reason == "ScalingDisabled")) &&
      !object.status.conditions.exists(c, c.type == "AbleToScale" && c.status == "False")
    messageExpression: *firstComplaint

  - apiVersion: snapshot.storage.k8s.io/v1
    resources: [volumesnapshots]
    ruleExpression: object.?status.readyToUse.orValue(false)
    messageExpression: object.?status.error.message.orValue("the snapshot is not ready to use")

  - apiVersion: cert-manager.io/v1
    resources: [certificates, issuers, clusterissuers]
    ruleExpression: >-
      object.?status.conditions.orValue([]).exists(c,
        c.type == "Ready" && c.status == "True" && c.?observedGeneration.orValue(0) == object.metadata.generation)
    messageExpression: *firstComplaint

  - apiVersion: gateway.networking.k8s.io/v1
    resources: [gateways]
    ruleExpression: >-
      object.?status.conditions.orValue([]).exists(c,
        c.type == "Programmed" && c.status == "True" && c.?observedGeneration.orValue(0) == object.metadata.generation)
    messageExpression: *firstComplaint

  - apiVersion: gateway.networking.k8s.io/v1
    resources: [httproutes, grpcroutes]
    ruleExpression: >-
      size(object.?status.parents.orValue([])) > 0 && object.status.parents.all(parent,
        parent.conditions.exists(c,
          c.type == "Accepted" && c.status == "True" && c.?observedGeneration.orValue(0) == object.metadata.generation) &&
        !parent.conditions.exists(c, c.type == "ResolvedRefs" && c.status == "False"))
    messageExpression: >-
      object.?status.parents.orValue([]).map(parent, parent.conditions.filter(c, c.status != "True"))
        .filter(complaints, size(complaints) > 0)[?0][?0].message.orValue("waiting for a Gateway to accept the route's current generation")

  # External Secrets Operator. The conditions have no generation, but syncedResourceVersion starts with the generation that
  # was last synced. The operator never syncs again with the policy CreatedOnce, or with a periodic refresh that is turned off.
  - apiVersion: external-secrets.io/*
    resources: [externalsecrets]
    ruleExpression: >-
      object.?status.conditions.orValue([]).exists(c, c.type == "Ready" && c.status == "True") && (
        object.?status.syncedResourceVersion.orValue("").startsWith(string(object.metadata.generation) + "-") ||
        object.?spec.refreshPolicy.orValue("") == "CreatedOnce" ||
        object.?spec.refreshPolicy.orValue("") != "OnChange" && duration(object.?spec.refreshInterval.orValue("1h")) <= duration("0s"))
    messageExpression: &whyNotReady >-
      object.?status.conditions.orValue([]).filter(c, c.type == "Ready" && c.status != "True")[?0].message
        .orValue("waiting for the object's controller to update the status")

  - apiVersion: external-secrets.io/*
    resources: [pushsecrets]
    ruleExpression: >-
      object.?status.conditions.orValue([]).exists(c, c.type == "Ready" && c.status == "True") &&
      object.?status.syncedResourceVersion.orValue("").startsWith(string(object.metadata.generation) + "-")
    messageExpression: *whyNotReady

  - apiVersion: external-secrets.io/*
    resources: [secretstores, clustersecretstores, clusterexternalsecrets]
    ruleExpression: >-
      object.?status.conditions.orValue([]).exists(c,
        c.type == "Ready" && c.status == "True" && c.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation)
    messageExpression: *whyNotReady

  # Sealed Secrets. This rule does not compare status.observedGeneration, because convoy does that before it evaluates any rule.
  - apiVersion: bitnami.com/v1alpha1
    resources: [sealedsecrets]
    ruleExpression: object.?status.conditions.orValue([]).exists(c, c.type == "Synced" && c.status == "True")
    messageExpression: *firstComplaint

  # CloudNativePG. The status of a Cluster has no generation, so the rule compares the instances and the image with the spec.
  - apiVersion: postgresql.cnpg.io/v1
    resources: [clusters]
    ruleExpression: >-
      object.metadata.?annotations[?"cnpg.io/hibernation"].orValue("") == "on"
        ? object.?status.conditions.orValue([]).exists(c, c.type == "cnpg.io/hibernation" && c.status == "True")
        : object.?status.conditions.orValue([]).exists(c, c.type == "Ready" && c.status == "True") &&
          object.?status.readyInstances.orValue(0) == object.spec.instances &&
          (!has(object.spec.imageName) || object.?status.image.orValue(object.spec.imageName) == object.spec.imageName)
    messageExpression: >-
      object.?status.phase.orValue("") in ["", "Cluster in healthy state"]
        ? "waiting for the operator to apply the spec; " + string(object.?status.readyInstances.orValue(0)) + " of " +
          string(object.spec.instances) + " instances are ready"
        : object.status.phase + (has(object.status.phaseReason) ? ": " + object.status.phaseReason : "")

  - apiVersion: postgresql.cnpg.io/v1
    resources: [databases, databaseroles, publications, subscriptions]
    ruleExpression: object.?status.applied.orValue(false)
    messageExpression: object.?status.message.orValue("waiting for the object's controller to update the status")

  # Prometheus Operator. Available stays True while the old Pods are running, so the rule also counts the updated Pods. The
  # operator does not report the Pods of a PrometheusAgent that runs as a DaemonSet.
  - apiVersion: monitoring.coreos.com/*
    resources: [prometheuses, prometheusagents, alertmanagers, thanosrulers]
    ruleExpression: >-
      (object.?spec.mode.orValue("") == "DaemonSet" ? ["Reconciled"] : ["Reconciled", "Available"]).all(wanted,
        object.?status.conditions.orValue([]).exists(c,
          c.type == wanted && c.status == "True" && c.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation)) &&
      object.?status.updatedReplicas.orValue(0) == object.?status.replicas.orValue(0)
    messageExpression: >-
      (object.?status.conditions.orValue([]).filter(c, c.type == "Reconciled" && c.status != "True") +
        object.?status.conditions.orValue([]).filter(c, c.status != "True"))
        .map(c, c.?message.orValue("") != "" ? c.message : c.?reason.orValue(c.type + " is " + c.status))[?0]
        .orValue("waiting for the operator to update the Pods")

  # KEDA. Active is False whenever there is no work, which is healthy. Fallback means that a trigger keeps failing.
  - apiVersion: keda.sh/v1alpha1
    resources: [scaledobjects, scaledjobs]
    ruleExpression: >-
      object.?status.conditions.orValue([]).exists(c, c.type == "Ready" && c.status == "True") &&
      !object.status.conditions.exists(c, c.type == "Fallback" && c.status == "True")
    messageExpression: >-
      object.?status.conditions.orValue([])
        .filter(c, c.type == "Ready" && c.status != "True" || c.type == "Fallback" && c.status == "True")[?0].message
        .orValue("waiting for the object's controller to update the status")

  # Crossplane. Older versions do not record a generation in their conditions.
  - apiVersion: pkg.crossplane.io/*
    resources: [providers, configurations, functions]
    ruleExpression: >-
      ["Installed", "Healthy"].all(wanted, object.?status.conditions.orValue([]).exists(c,
        c.type == wanted && c.status == "True" && c.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation))
    messageExpression: &firstComplaintOrReason >-
      object.?status.conditions.orValue([]).filter(c, c.status != "True")
        .map(c, c.?message.orValue(c.?reason.orValue(c.type + " is " + c.status)))[?0]
        .orValue("waiting for the object's controller to update the status")

  - apiVersion: apiextensions.crossplane.io/*
    resources: [compositeresourcedefinitions]
    ruleExpression: >-
      (has(object.spec.claimNames) ? ["Established", "Offered"] : ["Established"]).all(wanted, object.?status.conditions.orValue([]).exists(c,
        c.type == wanted && c.status == "True" && c.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation))
    messageExpression: *firstComplaintOrReason

  # A managed resource has spec.forProvider. It stays Ready when an update fails, so it must also be Synced. Only Synced gets the
  # generation in every reconcile. The other kinds in these groups, such as ProviderConfig, may never get a condition.
  - apiVersion: "*.crossplane.io/*"
    resources: ["*"]
    ruleExpression: &managedResource >-
      (!object.?spec.forProvider.hasValue() ||
        ["Ready", "Synced"].all(wanted, object.?status.conditions.orValue([]).exists(c, c.type == wanted))) &&
      object.?status.conditions.orValue([]).all(c, !(c.type in ["Ready", "Synced"]) || c.status == "True" &&
        (c.type == "Ready" || c.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation))
    messageExpression: &whyNotSynced >-
      (object.?status.conditions.orValue([]).filter(c, c.type == "Synced" && c.status != "True") +
        object.?status.conditions.orValue([]).filter(c, c.type == "Ready" && c.status != "True"))
        .map(c, c.?message.orValue(c.?reason.orValue(c.type + " is " + c.status)))[?0]
        .orValue("waiting for the object's controller to update the status")

  - apiVersion: "*.upbound.io/*"
    resources: ["*"]
    ruleExpression: *managedResource
    messageExpression: *whyNotSynced
