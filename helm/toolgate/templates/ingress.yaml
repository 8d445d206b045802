{{- range $door := include "toolgate.doors" . | fromYamlArray }}
{{- if .ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "toolgate.labels" $ | nindent 4 }}
  {{- with .ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $door.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          {{- range .paths }}
          - path: {{ quote . }}
            {{- /* Some releases of ingress-nginx refuse any other character in a Prefix. */}}
            pathType: {{ regexMatch "^[A-Za-z0-9/_-]+$" . | ternary "Prefix" "ImplementationSpecific" }}
            backend:
              service: {name: {{ $door.name }}, port: {number: {{ $door.service.port }}}}
          {{- end }}
{{- end }}
{{- end }}
