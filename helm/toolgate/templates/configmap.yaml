{{- $config := deepCopy (.Values.config | default dict) -}}
{{- $_ := set $config "listen" "0.0.0.0:8080" -}}
{{- $_ = set $config "metrics_listen" "0.0.0.0:9090" -}}
{{- $_ = set $config "public_url" (include "toolgate.url" (list . .Values.publicUrl)) -}}
{{- $_ = set $config "data_dir" "/var/lib/toolgate" -}}
{{- if .Values.admin.enabled -}}
  {{- $_ = set $config "admin_listen" "0.0.0.0:8081" -}}
  {{- $_ = set $config "admin_url" (include "toolgate.url" (list . .Values.admin.url)) -}}
{{- end -}}
{{- if .Values.tls.secret -}}
  {{- $_ = set $config "tls" (dict "cert" "/etc/toolgate-tls/tls.crt" "key" "/etc/toolgate-tls/tls.key") -}}
{{- end -}}
{{- if eq .Values.database.type "postgres" -}}
  {{- /* A file, so that a new password needs no restart. The jobs set a variable, which wins. */ -}}
  {{- $_ = set $config "database_url" (dict "file" "/etc/toolgate-database/url") -}}
{{- end -}}

{{- $shutdown := dict "timeout" (printf "%ds" (int .Values.shutdown.timeoutSeconds)) -}}
{{- with .Values.shutdown.delaySeconds -}}
  {{- $_ = set $shutdown "delay" (printf "%ds" (int .)) -}}
{{- end -}}
{{- $_ = set $config "shutdown" $shutdown -}}

{{- /* Agents in the cluster send a Service's name as their Host. */ -}}
{{- $hosts := $config.allowed_hosts | default list -}}
{{- range include "toolgate.doors" . | fromYamlArray -}}
  {{- $short := printf "%s.%s" .name $.Release.Namespace -}}
  {{- $hosts = concat $hosts (list .name $short (printf "%s.svc" $short) (printf "%s.svc.%s" $short $.Values.clusterDomain)) -}}
{{- end -}}
{{- $_ = set $config "allowed_hosts" $hosts -}}

apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "toolgate.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "toolgate.labels" . | nindent 4 }}
data: {{- merge (dict "toolgate.yaml" (toYaml $config)) .Values.files | toYaml | nindent 2 }}
