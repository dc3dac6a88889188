# The workers. A session ends with its pod, so they drain for five minutes and scale down slowly.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: browser
spec:
  selector:
    matchLabels: { app: browser }
  template:
    metadata:
      labels: { app: browser }
    spec:
      containers:
        - name: main
          image: dragon-head-browser
          args: [serve, browser]
          env:
            - { name: SERVE_DRAIN_SECONDS, value: "300" }
            - { name: BROWSER_MAX_SESSIONS, value: "20" }
          envFrom:
            - secretRef: { name: browser-env, optional: true }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
      volumes:
        - name: keys
          secret: { secretName: browser-keys, defaultMode: 0440 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: browser
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: browser }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: browser
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: browser }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 1800
      policies:
        - { type: Pods, value: 1, periodSeconds: 600 }
