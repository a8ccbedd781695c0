{{- $name := include "matchwarden.name" . }}
# For backends and moderators. Judging passes the ledger's requests on.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "matchwarden.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "matchwarden.labels" . | nindent 4 }}
    app.kubernetes.io/component: judging
  ports: [{ name: http, port: 6066 }]
---
# Gives each worker a name. One that is catching up already answers for its own partitions.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-workers
  labels: {{- include "matchwarden.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "matchwarden.labels" . | nindent 4 }}
  ports: [{ name: http, port: 6066 }]
