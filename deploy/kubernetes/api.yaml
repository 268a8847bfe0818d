# Needs a Secret named meanmap with MEANMAP_DATABASE_URL and MEANMAP_API_KEY. See docs/operations.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: meanmap-api
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: meanmap-api }
  template:
    metadata:
      labels: { app: meanmap-api }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # or the Service would add MEANMAP_* variables of its own
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: scratch, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
      initContainers:
        - name: migrate # safe from every pod at once
          args: [migrate]
          image: meanmap:0.1.0
          envFrom:
            - secretRef: { name: meanmap }
          volumeMounts:
            - { name: scratch, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { cpu: "1", memory: 512Mi }
      containers:
        - name: api
          args: [api, --host, 0.0.0.0]
          image: meanmap:0.1.0
          envFrom:
            - secretRef: { name: meanmap }
          volumeMounts:
            - { name: scratch, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          ports:
            - { name: http, containerPort: 8000 }
          resources:
            # Scratch holds an upload and its parts: this is room for two of MEANMAP_MAX_UPLOAD_BYTES at once.
            requests: { cpu: 500m, memory: 1Gi, ephemeral-storage: 16Gi }
            limits: { cpu: "2", memory: 4Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop: # time for the Service to stop sending, before the listener closes
              exec: { command: [sleep, "10"] }
---
apiVersion: v1
kind: Service
metadata:
  name: meanmap
spec:
  selector: { app: meanmap-api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: meanmap-api
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: meanmap-api }
