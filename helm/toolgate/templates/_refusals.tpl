{{/* What the schema can't express, or would explain badly. */}}
{{- define "toolgate.refusals" -}}
{{- $_ := required "image.repository is required: the registry and name of your image" .Values.image.repository -}}
{{- $_ = required "publicUrl is required, such as https://tools.example.com" .Values.publicUrl -}}
{{- $_ = required "masterKey.secret is required: a Secret with 32 bytes in base64" .Values.masterKey.secret -}}
{{- if not (or .Values.adminKey.secret (.Values.config).admin_key) -}}
  {{- fail "set adminKey.secret, or config.admin_key to `disabled`: otherwise each pod would make up its own key" -}}
{{- end -}}

{{- $database := .Values.database -}}
{{- if eq $database.type "sqlite" -}}
  {{- if or (gt (int .Values.replicas) 1) .Values.autoscaling.enabled -}}
    {{- fail "SQLite serves one replica: set replicas to 1 and turn autoscaling off, or use PostgreSQL" -}}
  {{- end -}}
  {{- if or $database.url.secret $database.ownerUrl.secret -}}
    {{- fail "database.url and database.ownerUrl are for PostgreSQL, and database.type is sqlite" -}}
  {{- end -}}
{{- else -}}
  {{- $_ = required "database.url.secret is required: a Secret with a postgres:// URL" $database.url.secret -}}
  {{- if ne (empty $database.ownerUrl.secret) (empty $database.servingRole) -}}
    {{- fail "database.ownerUrl.secret and database.servingRole go together" -}}
  {{- end -}}
  {{- if and (contains "{user_dir}" (toJson .Values.config)) (not (contains "\"/var/lib/toolgate/processes" (toJson .Values.volumeMounts))) -}}
    {{- fail "{user_dir} would end with each pod: in volumeMounts, mount a shared volume at /var/lib/toolgate/processes" -}}
  {{- end -}}
{{- end -}}

{{- $owned := dict "public_url" "publicUrl" "database_url" "database.url" "data_dir" "database.volume" "tls" "tls.secret" "shutdown" "shutdown" "listen" "service" "admin_listen" "admin" "admin_url" "admin.url" "metrics_listen" "serviceMonitor" -}}
{{- range $setting, $value := $owned -}}
  {{- if hasKey ($.Values.config | default dict) $setting -}}
    {{- fail (printf "the chart sets config.%s; see the value %s" $setting $value) -}}
  {{- end -}}
{{- end -}}

{{- if and .Values.autoscaling.enabled (not (dig "requests" "cpu" "" (.Values.resources | default dict))) -}}
  {{- fail "autoscaling needs resources.requests.cpu" -}}
{{- end -}}

{{- range include "toolgate.doors" . | fromYamlArray -}}
  {{- if and .ingress.enabled .httpRoute.enabled -}}
    {{- fail (printf "enable %singress or %shttpRoute, not both" .prefix .prefix) -}}
  {{- end -}}
  {{- if and .httpRoute.enabled (not .httpRoute.parentRefs) -}}
    {{- fail (printf "%shttpRoute.parentRefs must name a Gateway" .prefix) -}}
  {{- end -}}
{{- end -}}

{{- $policy := .Values.networkPolicy -}}
{{- $admin := .Values.admin -}}
{{- if or $admin.ingress.enabled $admin.httpRoute.enabled -}}
  {{- $hosts := list "localhost" -}}
  {{- range include "toolgate.doors" . | fromYamlArray -}}{{- $hosts = append $hosts .host -}}{{- end -}}
  {{- if ne (len (uniq $hosts)) 3 -}}
    {{- fail "a route to the admin port needs admin.enabled, and an admin.url with a host of its own" -}}
  {{- end -}}
  {{- if and $policy.enabled (not $policy.admin) -}}
    {{- fail "networkPolicy.admin must admit the proxy that serves the admin route" -}}
  {{- end -}}
{{- end -}}
{{- if and .Values.serviceMonitor.enabled $policy.enabled (not $policy.metrics) -}}
  {{- fail "networkPolicy.metrics must admit Prometheus" -}}
{{- end -}}
{{- end }}
