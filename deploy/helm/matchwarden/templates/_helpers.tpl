{{/* Short enough for a pod's name and its revision label. */}}
{{- define "matchwarden.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "matchwarden.labels" -}}
app.kubernetes.io/name: matchwarden
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
