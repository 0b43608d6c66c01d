apiVersion: apps/v1
kind: Deployment
metadata:
  name: stowage
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
  template:
    spec:
      containers:
        - name: stowage
          args: [collect]
          env:
            - $patch: replace
            - {name: STOWAGE_LOG_FORMAT, value: json}
            - name: STOWAGE_DATABASE_URL
              valueFrom: {secretKeyRef: {name: stowage-collector, key: database-url}}
            - name: STOWAGE_CLUSTER_NAME
              valueFrom: {secretKeyRef: {name: stowage-collector, key: cluster-name}}
          # A collector listens on no port, and keeps no file.
          ports: null
          startupProbe: null
          livenessProbe: null
          readinessProbe: null
          volumeMounts: null
      volumes: null
