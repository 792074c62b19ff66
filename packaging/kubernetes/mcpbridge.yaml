# First: kubectl create secret generic mcpbridge --from-literal=MCPBRIDGE_TOKEN="$(openssl rand -hex 24)"
# Search and provider keys go in the same Secret.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcpbridge
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: mcpbridge}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mcpbridge}
    spec:
      automountServiceAccountToken: false
      # Otherwise this Service's name becomes MCPBRIDGE_* variables.
      enableServiceLinks: false
      # A drain takes 5 s for the endpoints to follow, and up to 60 s for running calls.
      terminationGracePeriodSeconds: 70
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mcpbridge
          image: ghcr.io/mcpbridge/mcpbridge:latest
          # Add your Ingress's name to --http-host.
          args: ["--tools=fetch,search", "--http=:8080", "--http-host=mcpbridge,mcpbridge.*.svc,mcpbridge.*.svc.cluster.local"]
          env:
            # Named, so that a Secret without it stops the pod; replicas must share one token.
            - name: MCPBRIDGE_TOKEN
              valueFrom:
                secretKeyRef: {name: mcpbridge, key: MCPBRIDGE_TOKEN}
          envFrom:
            - secretRef: {name: mcpbridge}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: mcpbridge
spec:
  selector: {app.kubernetes.io/name: mcpbridge}
  ports:
    - {name: http, port: 80, targetPort: http}
