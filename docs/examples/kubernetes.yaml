# toolgate as a native sidecar (Kubernetes 1.29 or later): it is ready before the app starts, and stops after it.
#
#   kubectl create secret generic toolgate --from-literal=ANTHROPIC_API_KEY=…
#   kubectl apply -f kubernetes.yaml
#
# Replace both images with your own. Only the pod can reach the API, so it needs no keys.
apiVersion: v1
kind: ConfigMap
metadata:
  name: toolgate
data:
  toolgate.yaml: |
    providers:
      anthropic: {api_key_file: /run/secrets/toolgate/ANTHROPIC_API_KEY}
    operations:
      support:
        match: [gpt-4o, "gpt-4o-*"]
        model: anthropic/claude-haiku-4-5
        max_output_tokens: 1024
        tools:
          - {type: web_search, max_uses: 3, allowed_domains: [example.com]}
        input_overrides: {tools: true, functions: true, parameters: [temperature, max_tokens]}
    limits:
      in_flight: 64MiB
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: support
spec:
  replicas: 2
  selector:
    matchLabels: {app: support}
  template:
    metadata:
      labels: {app: support}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8788"
    spec:
      # For the app's shutdown, and then toolgate's drain_timeout.
      terminationGracePeriodSeconds: 75
      initContainers:
        - name: toolgate
          image: toolgate:latest
          imagePullPolicy: IfNotPresent
          restartPolicy: Always
          ports:
            - {name: toolgate-admin, containerPort: 8788}
          startupProbe:
            httpGet: {path: /readyz, port: 8788}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: 8788}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          # Whole folders, with no subPath, so that changes arrive and are reloaded.
          volumeMounts:
            - {name: toolgate-config, mountPath: /etc/toolgate, readOnly: true}
            - {name: toolgate-secrets, mountPath: /run/secrets/toolgate, readOnly: true}
            - {name: toolgate-state, mountPath: /var/lib/toolgate}
      containers:
        - name: app
          image: your-app:latest
          env:
            - {name: OPENAI_BASE_URL, value: "http://127.0.0.1:8787/v1"}
            - {name: OPENAI_API_KEY, value: unused}
      volumes:
        - {name: toolgate-config, configMap: {name: toolgate}}
        - {name: toolgate-secrets, secret: {secretName: toolgate}}
        # This ends with the pod. A budget needs a Redis or Valkey store.
        - {name: toolgate-state, emptyDir: {}}
