{{/* A CronJob's name has at most 52 characters, "-retention" included. */}}
{{- define "toolgate.name" -}}
{{- $name := contains "toolgate" .Release.Name | ternary .Release.Name (printf "%s-toolgate" .Release.Name) -}}
{{- if gt (len $name) 42 -}}
{{- $name = printf "%s-%s" (trunc 33 $name) (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "toolgate.releaseLabels" -}}
app.kubernetes.io/name: toolgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The component keeps the jobs' pods out of the Services and the disruption budget. */}}
{{- define "toolgate.gatewayLabels" -}}
{{ include "toolgate.releaseLabels" . }}
app.kubernetes.io/component: gateway
{{- end }}

{{- define "toolgate.labels" -}}
{{ include "toolgate.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root and a URL. No proxy is in front of a forwarded port, so its scheme must be the pod's own. */}}
{{- define "toolgate.url" -}}
{{- $url := index . 1 -}}
{{- if (index . 0).Values.tls.secret -}}
{{- $url = regexReplaceAll "^http(://(localhost|127[.]0[.]0[.]1|[[]::1])(:[0-9]+)?(/.*)?)$" $url "https${1}" -}}
{{- end -}}
{{- $url -}}
{{- end }}

{{/* The ports that get a Service and may get a route, each with its values, as a YAML list. */}}
{{- define "toolgate.doors" -}}
{{- $name := include "toolgate.name" . -}}
{{- $doors := list (merge (dict "name" $name "port" "http" "prefix" "" "url" .Values.publicUrl) (pick .Values "service" "ingress" "httpRoute")) -}}
{{- if .Values.admin.enabled -}}
{{- $doors = append $doors (merge (dict "name" (printf "%s-admin" $name) "port" "admin" "prefix" "admin.") .Values.admin) -}}
{{- end -}}
{{- range $doors -}}
{{- $_ := set . "host" (regexReplaceAll ":[0-9]+$" (urlParse .url).host "") -}}
{{- $path := trimSuffix "/" (urlParse .url).path -}}
{{- $paths := list (default "/" $path) -}}
{{- if $path -}}
{{- /* OAuth clients look for metadata at these two before they look under the path. */ -}}
{{- $paths = concat $paths (list (print "/.well-known/oauth-authorization-server" $path) (print "/.well-known/oauth-protected-resource" $path)) -}}
{{- end -}}
{{- $_ = set . "paths" $paths -}}
{{- end -}}
{{- toYaml $doors -}}
{{- end }}
