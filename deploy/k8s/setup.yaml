# Creates whichever streams are missing. The services restart until it has.
apiVersion: batch/v1
kind: Job
metadata:
  name: setup
spec:
  backoffLimit: 20
  ttlSecondsAfterFinished: 0 # a Job cannot be changed, so it makes way for the next apply
  template:
    metadata:
      labels: { app: setup }
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: dragon-head
          args: [setup, stream, --replicas, "3"]
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 256Mi }
      volumes:
        - name: keys
          secret: { secretName: setup-keys, defaultMode: 0440 }
