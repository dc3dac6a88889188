# Where agents connect.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcp-edge
spec:
  selector:
    matchLabels: { app: mcp-edge }
  template:
    metadata:
      labels: { app: mcp-edge }
    spec:
      containers:
        - name: main
          image: dragon-head
          args: [serve, mcp-edge]
          env:
            - { name: MCP_HTTP_ADDR, value: ":8931" }
            - { name: MCP_HTTP_TOKENS_FILE, value: /keys/agents.tokens }
          envFrom:
            - secretRef: { name: mcp-edge-env, optional: true }
          ports:
            - { name: http, containerPort: 8931 }
          lifecycle:
            preStop:
              sleep: { seconds: 5 } # until the Service has stopped sending requests here
          resources:
            requests: { cpu: 200m, memory: 128Mi }
            limits: { memory: 1Gi }
      volumes:
        - name: keys
          secret: { secretName: mcp-edge-keys, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: mcp
spec:
  selector: { app: mcp-edge }
  ports:
    - { name: http, port: 8931 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mcp-edge
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: mcp-edge }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mcp-edge
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: mcp-edge }
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
