# The pod shapes that the demo keeps counting.
apiVersion: v1
kind: Pod
metadata: {name: web-replica, namespace: shop}
spec:
  nodeSelector: {pool: general}
  containers: [{name: main, image: web, resources: {requests: {cpu: "1", memory: 2Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: gpu-worker, namespace: ml}
spec:
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  containers: [{name: main, image: worker, resources: {limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: 1}}}]
