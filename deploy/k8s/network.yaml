# Nothing is allowed but what follows.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-nats-and-dns
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: { app: nats }
      ports:
        - { port: 4222 }
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
          podSelector:
            matchLabels: { k8s-app: kube-dns }
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: { app: nats }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
      ports:
        - { port: 4222 }
    - from:
        - podSelector:
            matchLabels: { app: nats }
      ports:
        - { port: 6222 }
  egress:
    - to:
        - podSelector:
            matchLabels: { app: nats }
      ports:
        - { port: 6222 }
---
# Agents and an ingress controller get in from a namespace with this label.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: from-clients
spec:
  podSelector:
    matchExpressions:
      - { key: app, operator: In, values: [mcp-edge, hitl] }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { dragon-head/client: "true" }
      ports:
        - { port: http }
        - { port: slack } # only hitl has it
---
# The browser reaches sites, and the others reach identity providers, chat and webhooks.
# Add a policy for any that is at a private address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-public-addresses
spec:
  podSelector:
    matchExpressions:
      - { key: app, operator: In, values: [browser, mcp-edge, hitl, audit] }
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
