# The instances share nothing but Postgres. The Secret `stackseam` holds their settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackseam
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: stackseam
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackseam
    spec:
      automountServiceAccountToken: false
      # They would add variables that start with STACKSEAM_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: stackseam
      containers:
        - name: stackseam
          image: stackseam
          envFrom:
            - secretRef:
                name: stackseam
          env:
            # It is a little below the container's limit.
            - { name: STACKSEAM_MEMORY_MIB, value: "1900" }
          ports:
            - name: http
              containerPort: 3000
          # Migrations run before the first answer.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          lifecycle:
            # GitHub does not retry a webhook, so go on listening until the Service has stopped sending them here.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: downloads
              mountPath: /tmp
      volumes:
        - name: downloads
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: stackseam
spec:
  selector:
    app.kubernetes.io/name: stackseam
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stackseam
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: stackseam
