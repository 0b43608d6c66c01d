# One cluster, with its history in SQLite on a volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
