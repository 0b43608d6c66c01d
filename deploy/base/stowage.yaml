apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: stowage
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stowage
spec:
  # A store has one writer.
  replicas: 1
  strategy:
    type: Recreate
  template:
    spec:
      serviceAccountName: stowage
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: stowage
          image: stowage
          args: [serve]
          env:
            - {name: STOWAGE_LISTEN, value: "0.0.0.0:8080"}
            - {name: STOWAGE_DATA_DIR, value: /data}
            - {name: STOWAGE_RETENTION_SIZE, value: 4Gi}
            - {name: STOWAGE_LOG_FORMAT, value: json}
            - {name: STOWAGE_TOKEN_FILE, value: /access/tokens}
            - {name: STOWAGE_EMBED_KEY_FILE, value: /access/embed-key}
          ports:
            - {name: http, containerPort: 8080}
          # It listens only once the store is open, which takes longest on a large one.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: access, mountPath: /access, readOnly: true}
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: stowage
        - name: access
          secret:
            secretName: stowage
---
apiVersion: v1
kind: Service
metadata:
  name: stowage
spec:
  ports:
    - {name: http, port: 80, targetPort: http}
