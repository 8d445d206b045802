{{- include "toolgate.refusals" . -}}
{{- $name := include "toolgate.name" . -}}
{{- $sqlite := eq .Values.database.type "sqlite" -}}
{{- $scheme := .Values.tls.secret | empty | ternary "HTTP" "HTTPS" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "toolgate.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  {{- if $sqlite }}
  # A rolling update would put two processes on one file.
  strategy: {type: Recreate}
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  {{- end }}
  selector:
    matchLabels: {{- include "toolgate.gatewayLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "toolgate.gatewayLabels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # The gateway follows its secret files, but not its configuration.
        checksum/config: {{ include (print .Template.BasePath "/configmap.yaml") . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ .Values.serviceAccount.mountToken }}
      # After draining, the gateway may need 15 s to write out the audit trail. 5 s are to spare.
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.timeoutSeconds 20 }}
      {{- include "toolgate.pod" . | nindent 6 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "toolgate.gatewayLabels" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: gateway
          {{- include "toolgate.container" . | nindent 10 }}
          args: [serve, --config, /etc/toolgate/toolgate.yaml]
          env:
            - {name: RAYON_NUM_THREADS, value: "1"}
            {{- include "toolgate.secretVariable" (list "TOOLGATE_MASTER_KEY" .Values.masterKey) | nindent 12 }}
            {{- if not (.Values.config).admin_key }}
            {{- include "toolgate.secretVariable" (list "TOOLGATE_ADMIN_KEY" .Values.adminKey) | nindent 12 }}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: http, containerPort: 8080}
            {{- if .Values.admin.enabled }}
            - {name: admin, containerPort: 8081}
            {{- end }}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          # Not /readyz: a restart would lose the audit records that wait for the database.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 3
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/toolgate, readOnly: true}
            - {name: data, mountPath: /var/lib/toolgate}
            - {name: tmp, mountPath: /tmp}
            {{- if not $sqlite }}
            - {name: database-url, mountPath: /etc/toolgate-database, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secret }}
            - {name: tls, mountPath: /etc/toolgate-tls, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- if $sqlite }}
        - {name: data, persistentVolumeClaim: {claimName: {{ .Values.database.volume.existingClaim | default $name | quote }}}}
        {{- else }}
        - {name: data, emptyDir: {}}
        - name: database-url
          secret:
            secretName: {{ quote .Values.database.url.secret }}
            items: [{key: {{ quote .Values.database.url.key }}, path: url}]
        {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.tls.secret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
