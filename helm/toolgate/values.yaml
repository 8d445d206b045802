image:
  # Required.
  repository: ""
  # By default the chart's appVersion. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required. Where clients reach the gateway, such as https://tools.example.com or https://apps.example.com/tools.
publicUrl: ""

# The chart makes no Secret. Each `secret` names one that exists, and `key` an entry in it.
# Required. 32 bytes in base64.
masterKey: {secret: "", key: master-key}
# Required, unless config.admin_key is `disabled`. At least 32 characters.
adminKey: {secret: "", key: admin-key}

database:
  # Or sqlite, with one replica.
  type: postgres
  # Required for postgres. The gateway's postgres:// URL. It is mounted as a file, so a new password needs no restart.
  url: {secret: "", key: database-url}
  # The owner's URL. With it, jobs migrate and prune, and the gateway can't change its audit records.
  ownerUrl: {secret: "", key: database-url}
  # Required with ownerUrl. The role in `url`, to which the migration job grants its rights.
  servingRole: ""
  # For sqlite.
  volume: {size: 10Gi, storageClass: "", existingClaim: ""}

# toolgate.yaml, without the addresses, keys, database, tls and shutdown, which have values of their own.
# It goes into a ConfigMap, so write each secret as {env: NAME} or {file: PATH}.
config: {}
# Text files to put beside it, by name: OpenAPI documents, a CA bundle.
files: {}

# These four reach the jobs too, which need the database's CA and must know of an audit sink.
# On postgres, a server that uses {user_dir} needs a shared volume at /var/lib/toolgate/processes.
env: []
envFrom: []
volumes: []
volumeMounts: []

# A kubernetes.io/tls Secret, for HTTPS up to the pod.
tls: {secret: ""}

replicas: 2
autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 6, cpuPercent: 70}
# Made only when there may be several replicas.
disruptionBudget: {enabled: true, maxUnavailable: 1}

shutdown:
  # How long a stopping pod keeps serving, while load balancers forget it.
  delaySeconds: 5
  # How long its calls then have to finish.
  timeoutSeconds: 25

service: {type: ClusterIP, port: 80, annotations: {}}
# Either one, for the host and the path of publicUrl.
ingress: {enabled: false, className: "", tlsSecret: "", annotations: {}}
httpRoute:
  enabled: false
  parentRefs: []
  annotations: {}
  # 0s is no limit. A proxy's default would cut off streams and long calls.
  timeouts: {request: 0s}

admin:
  # The admin API and the console get a port and a Service of their own. Otherwise they are at publicUrl.
  enabled: true
  # Where people reach that port. The default suits kubectl port-forward, and becomes https with tls.secret.
  url: http://localhost:8081
  service: {type: ClusterIP, port: 8081, annotations: {}}
  ingress: {enabled: false, className: "", tlsSecret: "", annotations: {}}
  httpRoute:
    enabled: false
    parentRefs: []
    annotations: {}
    timeouts: {request: 0s}

serviceMonitor: {enabled: false, interval: 30s, labels: {}}

networkPolicy:
  enabled: true
  # Who may reach each port: `any`, or a list of NetworkPolicy peers. An empty list is nobody.
  clients: any
  admin: []
  metrics: any
  # `any`, or egress rules for the database, issuers, backends and collector. DNS is added.
  egress: any

jobs:
  # For the job that exists with database.ownerUrl and a retention in config.audit.
  retentionSchedule: "17 3 * * *"
  deadlineSeconds: 3600
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

resources:
  requests: {cpu: 500m, memory: 256Mi}
  limits: {memory: 1Gi}

# mountToken is for a gateway that shows the pod's token to a backend or a provider.
serviceAccount: {annotations: {}, mountToken: false}
# Set the ids to null where the platform assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
clusterDomain: cluster.local
