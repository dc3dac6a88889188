# An idle pod for `kubectl exec`. Whoever may exec in it can approve.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  replicas: 1
  selector:
    matchLabels: { app: operator }
  template:
    metadata:
      labels: { app: operator }
    spec:
      containers:
        - name: main
          image: dragon-head
          command: [tini, --, sleep, infinity]
          resources:
            requests: { cpu: 10m, memory: 64Mi }
            limits: { memory: 1Gi }
      volumes:
        - name: keys
          secret: { secretName: operator-keys, defaultMode: 0440 }
