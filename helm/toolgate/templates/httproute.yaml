{{- range include "toolgate.doors" . | fromYamlArray }}
{{- if .httpRoute.enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ .name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "toolgate.labels" $ | nindent 4 }}
  {{- with .httpRoute.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs: {{- toYaml .httpRoute.parentRefs | nindent 4 }}
  hostnames: [{{ quote .host }}]
  rules:
    - matches:
        {{- range .paths }}
        - path: {type: PathPrefix, value: {{ quote . }}}
        {{- end }}
      backendRefs:
        - {name: {{ .name }}, port: {{ .service.port }}}
      {{- with .httpRoute.timeouts }}
      timeouts: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
