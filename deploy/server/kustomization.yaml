# Once for a fleet: two servers that read PostgreSQL and have no access to any cluster.
# The Secret `stowage` holds `database-url`, beside `tokens` and `embed-key`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: deployment.yaml
  - patch: "{$patch: delete, apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: stowage}}"
  - target: {kind: ServiceAccount|ClusterRole|ClusterRoleBinding}
    patch: "{$patch: delete, apiVersion: v1, kind: any, metadata: {name: any}}"
