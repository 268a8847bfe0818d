# A worker has no port, so no probes: the others take over the jobs of one whose heartbeat stops.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: meanmap-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app: meanmap-worker }
  template:
    metadata:
      labels: { app: meanmap-worker }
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
        - name: worker
          args: [worker]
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
          resources: # a job's threads and memory limit follow from these
            requests: { cpu: "1", memory: 8Gi, ephemeral-storage: 16Gi } # rows that pass the memory limit go to scratch
            limits: { cpu: "4", memory: 8Gi }
