# Dragon Head on Kubernetes 1.30 or later. docs/deploy.md is the manual.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: dragon-head

# Push the two images, and name them here.
images:
  - { name: dragon-head, newName: registry.example.com/dragon-head, newTag: "1" }
  - { name: dragon-head-browser, newName: registry.example.com/dragon-head-browser, newTag: "1" }

resources:
  - namespace.yaml
  - nats.yaml
  - setup.yaml
  - mcp-edge.yaml
  - browser.yaml
  - policy.yaml
  - hitl.yaml
  - audit.yaml
  - operator.yaml
  - network.yaml

patches:
  - path: patches/confined.yaml
    target: { kind: Deployment|StatefulSet|Job }
  - path: patches/program.yaml
    target: { kind: Deployment|Job }
  - path: patches/service.yaml
    target: { kind: Deployment, name: mcp-edge|browser|policy|hitl|audit }
  - path: patches/chromium.yaml

configMapGenerator:
  - name: config
    files: [config.toml] # add rules.json here
  - name: nats
    files: [nats.conf, keys/nats-auth.conf]

# `dragon-head setup keys keys` makes these files.
secretGenerator:
  - name: mcp-edge-keys
    files: [keys/public.json, keys/mcp-edge.key, keys/agents.tokens]
  - name: browser-keys
    files: [keys/public.json, keys/browser.key, keys/vault.key]
  - name: policy-keys
    files: [keys/public.json, keys/policy.key]
  - name: hitl-keys
    files: [keys/public.json, keys/hitl.key, keys/reviewers.tokens]
  - name: audit-keys
    files: [keys/public.json, keys/audit.key, keys/seal.key]
  - name: operator-keys
    files: [keys/public.json, keys/operator.key, keys/vault.key, keys/seal.pub]
  - name: setup-keys
    files: [keys/public.json, keys/setup.key]
  - name: nats-route
    files: [password=keys/nats-route.password]
