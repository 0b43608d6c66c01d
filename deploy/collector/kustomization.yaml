# For each cluster of a fleet: two collectors, of which one writes to PostgreSQL at a time.
# The Secret `stowage-collector` holds `database-url` and `cluster-name`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: deployment.yaml
  - patch: "{$patch: delete, apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: stowage}}"
  - patch: "{$patch: delete, apiVersion: v1, kind: Service, metadata: {name: stowage}}"
  # Another name and label, so that the servers can run in the same cluster.
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /metadata/name, value: stowage-collector}
      - {op: replace, path: /spec/selector/matchLabels/app.kubernetes.io~1name, value: stowage-collector}
      - {op: replace, path: /spec/template/metadata/labels/app.kubernetes.io~1name, value: stowage-collector}
