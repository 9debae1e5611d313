apiVersion: v2
name: convoy
description: Delivers Helm charts and manifests to Kubernetes, and runs hooks around each sync
type: application
version: 0.2.0
appVersion: dev
kubeVersion: ">=1.34.0-0"
