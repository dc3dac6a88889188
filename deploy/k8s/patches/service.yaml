# The five services.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    metadata:
      labels: { tier: service }
    spec:
      terminationGracePeriodSeconds: 65 # more than preStop and serve.drain_seconds
      containers:
        - name: main
          env:
            - { name: SERVE_HEALTH_ADDR, value: ":8933" }
          ports:
            - { name: health, containerPort: 8933 }
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { tier: service }
          matchLabelKeys: [app]
