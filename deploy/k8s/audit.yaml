# Seals the log.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: audit
spec:
  replicas: 2
  selector:
    matchLabels: { app: audit }
  template:
    metadata:
      labels: { app: audit }
    spec:
      containers:
        - name: main
          image: dragon-head
          args: [serve, audit]
          envFrom:
            - secretRef: { name: audit-env, optional: true }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
      volumes:
        - name: keys
          secret: { secretName: audit-keys, defaultMode: 0440 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: audit
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: audit }
