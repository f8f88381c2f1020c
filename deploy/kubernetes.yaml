# Two replicas behind a Service. Build the image from the Dockerfile, and put its name under `image`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: foldwise
spec:
  replicas: 2
  selector:
    matchLabels: { app: foldwise }
  template:
    metadata:
      labels: { app: foldwise }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be FOLDWISE_* variables
      terminationGracePeriodSeconds: 35 # longer than the drain and grace periods together
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: foldwise
          image: foldwise:0.2.0
          ports:
            - { name: http, containerPort: 8000 }
          env:
            - { name: FOLDWISE_DRAIN_SECONDS, value: "5" }
          resources: # the service plans by these limits
            requests: { cpu: "2", memory: 2Gi }
            limits: { cpu: "2", memory: 2Gi }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe: # a minute, so that the service has time to recover by itself
            httpGet: { path: /livez, port: http }
            periodSeconds: 10
            timeoutSeconds: 3
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: 64Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: foldwise
spec:
  selector: { app: foldwise }
  ports:
    - { name: http, port: 8000, targetPort: http }
