apiVersion: v2
name: lameduck
description: Puts a drain delay around the preStop hook a pod already has
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [admission-webhook, prestop, graceful-shutdown, zero-downtime]
annotations:
  artifacthub.io/category: networking
  artifacthub.io/license: Apache-2.0
