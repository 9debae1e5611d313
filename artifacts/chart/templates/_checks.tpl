{{/*
Fails if the API server's Pod could not start in this cluster. Its APIServices would then be unavailable, and no namespace
in the cluster could finish deleting. The value checkCluster may be missing after an upgrade with --reuse-values.
lookup finds nothing if Helm is not connected to a cluster, as in "helm template", so nothing is checked then.
*/}}
{{- define "convoy.checkCluster" -}}
{{- if ne (toString .Values.checkCluster) "false" -}}
  {{- $storage := .Values.storage -}}
  {{- $problem := "" -}}
  {{- if not $storage.etcd.endpoints -}}
    {{- $problem = include "convoy.volumeProblem" . -}}
  {{- end -}}
  {{- if and .Values.apiserver.hostNetwork (not $problem) -}}
    {{- $problem = include "convoy.hostNetworkProblem" . -}}
  {{- end -}}
  {{- with $problem -}}
    {{- fail (printf "convoy's API server could not start, because %s. To skip this check, set checkCluster=false" .) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Returns why the namespace does not allow a Pod on the host network, or nothing. */}}
{{- define "convoy.hostNetworkProblem" -}}
{{- $label := "pod-security.kubernetes.io/enforce" -}}
{{- $level := lookup "v1" "Namespace" "" .Release.Namespace | dig "metadata" "labels" $label "privileged" -}}
{{- if ne $level "privileged" -}}
  {{- printf "the Pod Security level %s does not allow apiserver.hostNetwork; run: kubectl label namespace %s %s=privileged --overwrite" $level .Release.Namespace $label -}}
{{- end -}}
{{- end }}

{{/* Returns why the embedded etcd would get no volume, or nothing. An upgrade that keeps its PVC is never a problem. */}}
{{- define "convoy.volumeProblem" -}}
{{- $volume := .Values.storage.volume -}}
{{- $name := $volume.existingClaim | default "convoy-apiserver-data" -}}
{{- $pvc := lookup "v1" "PersistentVolumeClaim" .Release.Namespace $name -}}
{{- $isSettled := and $pvc (or $volume.existingClaim $pvc.spec.volumeName (not .Release.IsInstall)) -}}
{{- if and (not $isSettled) (lookup "v1" "Namespace" "" "kube-system") -}}
  {{- if $volume.existingClaim -}}
    {{- printf "the PVC %s/%s does not exist; create it, or change storage.volume.existingClaim" .Release.Namespace $name -}}
  {{- else -}}
    {{- /* An earlier installation may have left a PVC that is not bound. Its StorageClass cannot be changed once it is set. */ -}}
    {{- $class := dig "spec" "storageClassName" $volume.storageClassName $pvc -}}
    {{- with include "convoy.storageClassProblem" (list . $class) -}}
      {{- . -}}
      {{- if and $pvc (hasKey $pvc.spec "storageClassName") -}}
        {{- printf ". To change the StorageClass, first delete the PVC %s/%s, which has no volume" $.Release.Namespace $name -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/*
Returns why a PVC would not be bound, or nothing. The argument is a list: the root context, and the PVC's storageClassName,
which is null for the default StorageClass.
*/}}
{{- define "convoy.storageClassProblem" -}}
{{- $root := first . -}}
{{- $wanted := index . 1 -}}
{{- $usesDefault := not (kindIs "string" $wanted) -}}
{{- $name := $wanted | default "" -}}
{{- $provisioners := dict -}}
{{- $newest := "" -}}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items -}}
  {{- $_ := set $provisioners .metadata.name .provisioner -}}
  {{- $marks := pick (.metadata.annotations | default dict) "storageclass.kubernetes.io/is-default-class" "storageclass.beta.kubernetes.io/is-default-class" -}}
  {{- /* If there are several default StorageClasses, Kubernetes uses the newest. */ -}}
  {{- if and $usesDefault (has "true" (values $marks)) (gt .metadata.creationTimestamp $newest) -}}
    {{- $name = .metadata.name -}}
    {{- $newest = .metadata.creationTimestamp -}}
  {{- end -}}
{{- end -}}

{{- $provisioner := get $provisioners $name -}}
{{- $problem := "" -}}
{{- if and $usesDefault (not $name) -}}
  {{- $problem = "the cluster has no default StorageClass" -}}
{{- else if not $name -}}
  {{- $problem = "storage.volume.storageClassName is empty" -}}
{{- else if not $provisioner -}}
  {{- $problem = printf "the StorageClass %s does not exist" $name -}}
{{- else if eq $provisioner "kubernetes.io/no-provisioner" -}}
  {{- $problem = printf "the StorageClass %s has no provisioner" $name -}}
{{- else if has $provisioner (list "kubernetes.io/aws-ebs" "ebs.csi.aws.com") -}}
  {{- /* EKS creates the StorageClass gp2 without installing its driver. */ -}}
  {{- if not (lookup "storage.k8s.io/v1" "CSIDriver" "" "ebs.csi.aws.com") -}}
    {{- $problem = printf "the StorageClass %s needs the Amazon EBS CSI driver, which is not installed" $name -}}
  {{- end -}}
{{- end -}}

{{- if and $problem (not (include "convoy.hasFreeVolume" (list $root $name))) -}}
  {{- printf "%s, and no PersistentVolume is available for its PVC; set storage.volume.storageClassName to a StorageClass that works (the cluster has: %s), or set storage.volume.existingClaim or storage.etcd" $problem (keys $provisioners | sortAlpha | join ", " | default "none") -}}
{{- end -}}
{{- end }}

{{/*
Returns "true" if the chart's PVC could be bound to an existing PersistentVolume. The argument is a list: the root context, and
the name of the StorageClass. The size is not compared, because a template cannot parse a quantity.
*/}}
{{- define "convoy.hasFreeVolume" -}}
{{- $pvc := printf "%s/convoy-apiserver-data" (first .).Release.Namespace -}}
{{- $class := last . -}}
{{- range (lookup "v1" "PersistentVolume" "" "").items -}}
  {{- $isFree := has (dig "status" "phase" "Pending" .) (list "Pending" "Available") -}}
  {{- $fits := eq (.spec.storageClassName | default "") $class -}}
  {{- with .spec.claimRef -}}
    {{- $fits = eq (printf "%s/%s" .namespace .name) $pvc -}}
  {{- end -}}
  {{- if and $isFree $fits (has "ReadWriteOnce" .spec.accessModes) (ne (toString .spec.volumeMode) "Block") -}}
    true
    {{- break -}}
  {{- end -}}
{{- end -}}
{{- end }}
