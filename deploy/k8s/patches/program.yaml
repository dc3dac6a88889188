# Every pod that runs dragon-head.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - { name: NATS_URL, value: "nats://nats:4222" }
          volumeMounts:
            - { name: keys, mountPath: /keys, readOnly: true }
            - { name: config, mountPath: /etc/dragon-head, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: config }
        - name: tmp
          emptyDir: { sizeLimit: 4Gi }
