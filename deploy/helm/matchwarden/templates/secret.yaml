{{- if not .Values.existingSecret }}
{{- if not .Values.secrets }}
{{- fail "Workers need tokens. Set existingSecret, or secrets such as secrets.MODERATE_TOKEN." }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "matchwarden.name" . }}
  labels: {{- include "matchwarden.labels" . | nindent 4 }}
stringData:
  {{- range $name, $value := .Values.secrets }}
  MATCHWARDEN_{{ $name }}: {{ $value | quote }}
  {{- end }}
{{- end }}
