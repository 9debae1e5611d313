apiVersion: v2
name: convoy
description: The identities and rights of convoy's programs
type: application
version: 0.1.0
kubeVersion: ">=1.34.0-0"
