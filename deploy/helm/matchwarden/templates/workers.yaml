{{- $name := include "matchwarden.name" . }}
{{- range $role := list "judging" "ledger" }}
{{- $own := index $.Values $role }}
{{- $labels := printf "%s\napp.kubernetes.io/component: %s" (include "matchwarden.labels" $) $role }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}-workers
  replicas: {{ $own.replicas }}
  podManagementPolicy: Parallel
  # A disk that no worker runs on keeps chat that no erasure reaches. Kafka can rebuild it.
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Delete, whenScaled: Delete }
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/secrets: {{ $.Values.secrets | toJson | sha256sum }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      imagePullSecrets: {{ $.Values.imagePullSecrets | toJson }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: worker
          image: {{ required "Set image to your build of docker/Dockerfile." $.Values.image | quote }}
          args: [worker, --role, {{ $role }}]
          ports: [{ name: http, containerPort: 6066 }]
          envFrom:
            - secretRef: { name: {{ $.Values.existingSecret | default $name | quote }} }
          env:
            - name: POD
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: MATCHWARDEN_ADVERTISED_URL
              value: http://$(POD).{{ $name }}-workers.{{ $.Release.Namespace }}.svc:6066
            - name: MATCHWARDEN_BROKERS
              value: {{ required "Set brokers to your Kafka's HOST:PORT." $.Values.brokers | quote }}
            {{- range $setting, $value := $.Values.settings }}
            - name: MATCHWARDEN_{{ $setting }}
              value: {{ $value | quote }}
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          # A stalled worker exits by itself after two minutes, so this is only the last resort.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 18
          # It outlasts a rebalance, which makes every worker unready for a moment.
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 5
          resources: {{ $own.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: scratch, mountPath: /tmp }
            {{- if $.Values.filesSecret }}
            - { name: files, mountPath: /secrets, readOnly: true }
            {{- end }}
      volumes:
        - { name: scratch, emptyDir: {} }
        {{- with $.Values.filesSecret }}
        - { name: files, secret: { secretName: {{ . | quote }} } }
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources: { requests: { storage: {{ $own.storage }} } }
---
# Each partition has one standby, so one worker of a role can go at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
