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
