# Decides each effect.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: policy
spec:
  replicas: 2
  selector:
    matchLabels: { app: policy }
  template:
    metadata:
      labels: { app: policy }
    spec:
      containers:
        - name: main
          image: dragon-head
          args: [serve, policy]
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
      volumes:
        - name: keys
          secret: { secretName: policy-keys, defaultMode: 0440 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: policy
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: policy }
