# Approvals, and the console.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hitl
spec:
  replicas: 2
  selector:
    matchLabels: { app: hitl }
  template:
    metadata:
      labels: { app: hitl }
    spec:
      containers:
        - name: main
          image: dragon-head
          args: [serve, hitl]
          env:
            - { name: CONSOLE_ADDR, value: ":8932" }
            - { name: CONSOLE_TOKENS_FILE, value: /keys/reviewers.tokens }
            - { name: HITL_BRIDGE_BIND_ADDR, value: ":8787" } # used only for Slack without Socket Mode
          envFrom:
            - secretRef: { name: hitl-env, optional: true }
          ports:
            - { name: http, containerPort: 8932 }
            - { name: slack, containerPort: 8787 }
          lifecycle:
            preStop:
              sleep: { seconds: 5 } # until the Service has stopped sending requests here
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
      volumes:
        - name: keys
          secret: { secretName: hitl-keys, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: console
spec:
  selector: { app: hitl }
  ports:
    - { name: http, port: 8932 }
---
apiVersion: v1
kind: Service
metadata:
  name: slack
spec:
  selector: { app: hitl }
  ports:
    - { name: http, port: 8787, targetPort: slack }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hitl
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: hitl }
