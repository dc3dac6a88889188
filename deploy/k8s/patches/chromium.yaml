# What the browser pods need beyond the others. The profile is deploy/compose/chromium-seccomp.json, copied to each node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: browser
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 320 # more than SERVE_DRAIN_SECONDS
      securityContext:
        seccompProfile: { type: Localhost, localhostProfile: dragon-head/chromium-seccomp.json }
