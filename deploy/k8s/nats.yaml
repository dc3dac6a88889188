# Three JetStream nodes. The log stays writable while two are up.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats-peers
  replicas: 3
  podManagementPolicy: Parallel # none is ready until two have met
  selector:
    matchLabels: { app: nats }
  template:
    metadata:
      labels: { app: nats }
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: main
          image: nats:2.15
          args: [--config, /etc/nats/nats.conf]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: nats-route, key: password }
            - { name: ROUTE_0, value: '"nats://route:$(PASSWORD)@nats-0.nats-peers:6222"' }
            - { name: ROUTE_1, value: '"nats://route:$(PASSWORD)@nats-1.nats-peers:6222"' }
            - { name: ROUTE_2, value: '"nats://route:$(PASSWORD)@nats-2.nats-peers:6222"' }
            - { name: GOMEMLIMIT, value: 1600MiB }
          ports:
            - { name: client, containerPort: 4222 }
            - { name: route, containerPort: 6222 }
            - { name: monitor, containerPort: 8222 }
          # This waits for the streams to catch up, which paces a rolling update.
          startupProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 180
          readinessProbe:
            httpGet: { path: "/healthz?js-server-only=true", port: monitor }
            timeoutSeconds: 5
          # After a failed write, as on a full disk, a node refuses all others until it is restarted. Only the whole check shows that.
          livenessProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 30
            failureThreshold: 6 # far longer than an election
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          volumeMounts:
            - { name: config, mountPath: /etc/nats, readOnly: true }
            - { name: log, mountPath: /var/lib/nats }
      volumes:
        - name: config
          configMap: { name: nats }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: { app: nats }
  volumeClaimTemplates:
    - metadata:
        name: log
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  selector: { app: nats }
  ports:
    - { name: client, port: 4222 }
---
apiVersion: v1
kind: Service
metadata:
  name: nats-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: nats }
  ports:
    - { name: route, port: 6222 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: nats }
