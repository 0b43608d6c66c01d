apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stowage
labels:
  - pairs:
      app.kubernetes.io/name: stowage
    includeSelectors: true
images:
  # Set newName to where you pushed the image.
  - name: stowage
    newName: stowage
    newTag: 0.1.0
resources:
  - namespace.yaml
  - rbac.yaml
  - stowage.yaml
